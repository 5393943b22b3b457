import { execFileSync } from 'node:child_process';
import { X509Certificate } from 'node:crypto';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import { afterAll, describe, expect, it } from 'vitest';
import { createKeyring } from '../../../shared/controller/lambda/keyring.ts';
import { HOUR, MINUTE } from '../../../shared/core/clock.ts';
import { generateAuthorities } from '../../../shared/pki/authorities.ts';
import { seal } from '../../../shared/pki/seal.ts';

const folder = mkdtempSync(join(tmpdir(), 'muster-'));
afterAll(() => rmSync(folder, { recursive: true }));
const openssl = (args, input) => execFileSync('openssl', args.split(' '), { cwd: folder, input, stdio: 'pipe' });

describe('a sealed envelope', () => {
  const recipient = (key) =>
    openssl(
      `req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=x -outform DER -keyout ${key}`,
    ).toString('base64');
  const open = (envelope, key) =>
    gunzipSync(openssl(`cms -decrypt -inform DER -inkey ${key}`, Buffer.from(envelope, 'base64'))).toString();

  it("opens with stock openssl and its recipient's key, and with no other", async () => {
    recipient('other');
    const envelope = await seal(recipient('own'), { 'a/b': 'one\n$(two)', c: 'é' });

    expect(open(envelope, 'own')).toBe(`a/b ${btoa('one\n$(two)')}\nc w6k=\n`);
    expect(() => open(envelope, 'other')).toThrow();
  });

  // One key in 256 has a coordinate that begins with a zero byte, where encoders are known to go wrong.
  it('opens whatever its ephemeral key is', async () => {
    const certificate = recipient('own');
    for (let round = 0; round < 600; round++) expect(open(await seal(certificate, { a: 'b' }), 'own')).toBe('a Yg==\n');
  });
});

describe("a function's certificate", () => {
  async function aKeyring() {
    const clock = { time: Date.parse('2030-01-01'), now: () => clock.time };
    const authorities = await generateAuthorities(clock.time);
    const secret = { text: JSON.stringify({ format: 1, ...authorities }), read: async () => ({ text: secret.text }) };
    return { clock, authorities, secret, identity: createKeyring('muster:join', clock)(secret, 'etcd') };
  }

  it("is signed by its service's authority, lasts an hour, and is renewed well before that", async () => {
    const { clock, authorities, identity } = await aKeyring();
    const first = await identity();
    const certificate = new X509Certificate(first.certificate);

    expect(certificate.verify(new X509Certificate(authorities.etcd.certificate).publicKey)).toBe(true);
    expect(Date.parse(certificate.validTo)).toBe(clock.time + HOUR);
    clock.time += 20 * MINUTE;
    expect(await identity()).toBe(first);
    clock.time += 20 * MINUTE;
    expect(await identity()).not.toBe(first);
  });

  it('is tried again after a failure, whose message quotes nothing of the secret', async () => {
    const { secret, identity } = await aKeyring();
    const { text } = secret;
    secret.text = 'hush';

    await expect(identity()).rejects.toThrow(/^the secret with the certificate authorities is not JSON$/);
    secret.text = text;
    expect((await identity()).key).toContain('PRIVATE KEY');
  });
});
