import { once } from 'node:events';
import { connect, createServer } from 'node:tls';
import { beforeAll, describe, expect, it, onTestFinished } from 'vitest';
import { clusterInfoOf } from '../../../functions/admin/spec/cluster-info.ts';
import { HOUR } from '../../../shared/core/clock.ts';
import { CREDENTIALS } from '../../../shared/core/rotation-steps.ts';
import { generateAuthorities, issueClientCredential, pkiFiles } from '../../../shared/pki/authorities.ts';
import { generateEcKeys, importRsaKey, RSA, toPem } from '../../../shared/pki/keys.ts';
import {
  advanceRotation,
  beginRotation,
  cancelRotation,
  catchUp,
  encryptionKeys,
  generationOf,
  pki,
  workersAuthority,
} from '../../../shared/pki/rotation.ts';
import * as x509 from '../../../shared/pki/x509.ts';
import { aSpec } from '../a-spec.ts';

const now = Date.now();

/** The authorities at each step, and then at the end. */
async function rotate(from, credentials) {
  const all = [await beginRotation(pki, from, { credentials }, now)];
  while (all.at(-1).rotation) all.push(await advanceRotation(pki, all.at(-1), now));
  return all;
}

let first;
let steps;
let last;
beforeAll(async () => {
  first = await generateAuthorities(now);
  steps = await rotate(first, CREDENTIALS);
  last = steps.at(-1);
});

describe('a rotation of everything', () => {
  const blocksIn = (text) => text.match(/-----BEGIN[^-]+-----[^-]+-----END[^-]+-----\n/g);

  it.each(['ca.crt', 'front-proxy-ca.crt', 'etcd/ca.crt', 'sa.pub'])('puts the one that signs first in %s', (file) => {
    const names = { [pkiFiles(first)[file]]: 'old', [pkiFiles(last)[file]]: 'new' };

    expect(
      steps.map((each) =>
        blocksIn(pkiFiles(each)[file])
          .map((block) => names[block])
          .join(),
      ),
    ).toEqual(['old,new', 'old,new', 'new,old', 'new,old', 'new', 'new']);
  });

  it('has workers drop the old authority in their second rollout', () => {
    expect(steps.map((each) => blocksIn(workersAuthority(each)).length)).toEqual([2, 2, 2, 1, 1, 1]);
    expect(workersAuthority(steps[3])).toBe(last.kubernetes.certificate);
  });

  it('keeps no old private key, and raises the generation at each step', () => {
    const text = JSON.stringify(last);
    const oldKeys = [first.kubernetes, first.frontProxy, first.etcd, first.serviceAccount].map(({ key }) => key);

    expect(oldKeys.filter((key) => text.includes(JSON.stringify(key)))).toEqual([]);
    expect(steps.map(({ generation }) => generation)).toEqual([1, 2, 3, 4, 5, 6]);
  });

  it('leaves the fingerprint by which the bucket knows the cluster, and tells it which generation has the keys', () => {
    const lastSwitch = { at: now, generation: steps[0].generation, isWithdrawn: true };

    expect(clusterInfoOf(aSpec(), steps[1])).toEqual(clusterInfoOf(aSpec(), first));
    expect(clusterInfoOf(aSpec(), last)).toEqual({ ...clusterInfoOf(aSpec(), first), lastSwitch });
  });

  it('takes a copy of the secret as far as the bucket says, and no further', async () => {
    const reached = async ({ lastSwitch }) =>
      (await Promise.all([first, ...steps].map((copy) => catchUp(pki, copy, lastSwitch)))).map(generationOf);

    expect(await reached(steps[1])).toEqual([0, 1, 2, 3, 4, 5, 6]);
    expect(await reached(steps[2])).toEqual([0, 3, 3, 3, 4, 5, 6]);
    expect(await reached(steps[4])).toEqual([0, 6, 6, 6, 6, 6, 6]);
    const caughtUp = await catchUp(pki, steps[0], last.lastSwitch);
    expect(caughtUp).toEqual({ ...last, crossCertificate: expect.any(String) });
  });

  it('leaves a copy from a later rotation, which may have been cancelled', async () => {
    const copy = await beginRotation(pki, last, { credentials: ['encryption-key'] }, now);
    expect(await catchUp(pki, copy, last.lastSwitch)).toBe(copy);
  });
});

it.each([
  ['authorities', 5, ['kubernetes', 'frontProxy', 'etcd']],
  ['service-account-key', 4, ['serviceAccount']],
  ['encryption-key', 3, ['encryptionKey']],
])('a rotation of the %s takes %i rollouts, and changes nothing else', async (name, rollouts, changed) => {
  const all = await rotate(first, [name]);

  expect(all.length - 1).toBe(rollouts);
  expect(Object.keys(first).filter((key) => all.at(-1)[key] !== first[key])).toEqual(changed);
});

it('cancelling a rotation that has not begun leaves the secret as an earlier release can read it', () => {
  expect(cancelRotation(first)).toBe(first);
});

it('every encryption key keeps its name, also after a rotation that was cancelled', async () => {
  const cancelled = cancelRotation(await beginRotation(pki, last, { credentials: CREDENTIALS }, now));
  const [trust, , , third] = await rotate(cancelled, ['encryption-key']);
  const [one, two, three] = [first, last, third].map(({ encryptionKey: secret }, index) => ({
    name: `muster-${index + 1}`,
    secret,
  }));

  expect(pkiFiles(cancelled)).toEqual(pkiFiles(last));
  expect(encryptionKeys(first, 1)).toEqual([one]);
  expect(encryptionKeys(trust, 2)).toEqual([two, three]);
  expect(encryptionKeys(third, 1)).toEqual([three, two, one]);
  expect(encryptionKeys(third, 2)).toEqual([three, two]);
  expect(encryptionKeys(third, 3)).toEqual([three]);
});

describe('a server with the cross certificate, which trusts the new authority alone', () => {
  async function handshake(trusted, signer) {
    const keys = await generateEcKeys();
    const serving = await x509.X509CertificateGenerator.create({
      subject: 'CN=localhost',
      issuer: new x509.X509Certificate(last.kubernetes.certificate).subjectName,
      notBefore: new Date(now - HOUR),
      notAfter: new Date(now + HOUR),
      signingAlgorithm: RSA,
      publicKey: keys.publicKey,
      signingKey: await importRsaKey(last.kubernetes.key),
    });
    const own = { cert: `${serving.toString('pem')}\n${last.crossCertificate}`, key: toPem(keys.privateKey) };
    const options = { ...own, ca: pkiFiles(last)['ca.crt'], requestCert: true, rejectUnauthorized: false };
    const server = createServer(options, (socket) => socket.end(socket.authorized ? 'accepted' : 'refused'));
    onTestFinished(() => server.close());
    await once(server.listen(0, '127.0.0.1'), 'listening');
    const { certificate, key } = await issueClientCredential(signer, { user: 'a', group: 'b' }, now);
    // The client offers all that is public, in case that should make a chain.
    const cert = [certificate, last.crossCertificate, first.kubernetes.certificate].join('\n');
    const to = { host: '127.0.0.1', port: server.address().port, servername: 'localhost' };
    const [answer] = await once(connect({ ...to, ca: trusted.certificate, cert, key }), 'data');
    return String(answer);
  }

  it('is believed by a client that knows either authority', async () => {
    expect(await handshake(first.kubernetes, last.kubernetes)).toBe('accepted');
    expect(await handshake(last.kubernetes, last.kubernetes)).toBe('accepted');
  });

  it('refuses a certificate of the old one', async () => {
    expect(await handshake(first.kubernetes, first.kubernetes)).toBe('refused');
  });
});
