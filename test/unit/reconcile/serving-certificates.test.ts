import { describe, expect, it } from 'vitest';
import { reasonToDeny } from '../../../functions/reconcile/nodes/serving-certificates.ts';
import { generateEcKeys } from '../../../shared/pki/keys.ts';
import { Pkcs10CertificateRequestGenerator, SubjectAlternativeNameExtension } from '../../../shared/pki/x509.ts';

const machine = {
  id: 'i-0a',
  state: 'running',
  names: ['10.0.1.5', 'ip-10-0-1-5.ec2.internal', '2600:1f18::a'],
};
const dns = (value) => ({ type: 'dns', value });
const ip = (value) => ({ type: 'ip', value });
const keys = await generateEcKeys();

async function denial({ names = [dns('i-0a'), ip('10.0.1.5')], CN = 'system:node:i-0a', O = 'system:nodes', ...rest }) {
  const request = await Pkcs10CertificateRequestGenerator.create({
    name: [{ O: [O] }, { CN: [CN] }],
    keys,
    signingAlgorithm: { name: 'ECDSA', hash: 'SHA-256' },
    extensions: names.length > 0 ? [new SubjectAlternativeNameExtension(names)] : [],
  });
  const usual = {
    groups: ['system:nodes'],
    usages: ['digital signature', 'server auth'],
    pem: request.toString('pem'),
  };
  return reasonToDeny({ ...usual, ...rest }, machine);
}

describe('a request for a serving certificate', () => {
  it("may name its Node, and its machine's names and addresses", async () => {
    expect(await denial({})).toBeUndefined();
    expect(await denial({ names: [dns('ip-10-0-1-5.ec2.internal'), ip('2600:1f18::a')] })).toBeUndefined();
  });

  it.each([
    [{ names: [dns('i-0a'), ip('10.0.1.6')] }, 'EC2 does not list 10.0.1.6'],
    [{ names: [dns('i-0a'), dns('kubernetes.default')] }, 'EC2 does not list kubernetes.default'],
    [{ names: [{ type: 'email', value: 'i-0a' }] }, 'EC2 does not list'],
    [{ names: [] }, 'no name or address'],
    [{ CN: 'system:node:i-0b' }, 'its subject is not'],
    [{ O: 'system:masters' }, 'a group other than'],
    [{ usages: ['server auth', 'client auth'] }, 'more than server usage'],
    [{ groups: ['system:authenticated'] }, 'not made by a kubelet'],
    [{ pem: 'junk' }, 'cannot be read'],
  ])('is refused with %j', async (change, text) => {
    expect(await denial(change)).toContain(text);
  });
});
