import type { Authorities, AuthorityName } from '../../../shared/pki/authorities.ts';
import { encryptionKeyNumber, generationOf, type Pki, workersAuthority } from '../../../shared/pki/rotation.ts';
import type { Credentials } from '../../../shared/store/table/cluster.ts';

const NAMES: Readonly<Record<string, AuthorityName>> = {
  kubernetes: 'kubernetes',
  'front-proxy': 'frontProxy',
  etcd: 'etcd',
};

/** All that the other functions may know of the authorities' secret. */
export function credentialsOf({ validityOf, keyIdOf }: Pki, authorities: Authorities, epoch: number): Credentials {
  const { kubernetes, alsoTrusted = {}, firstCertificate = kubernetes.certificate, rotation, rotatedAt } = authorities;
  const expiryOf = (key: AuthorityName): number =>
    Math.min(...[authorities[key], alsoTrusted[key]].flatMap((each) => (each ? validityOf(each.certificate).to : [])));
  return {
    generation: generationOf(authorities),
    epoch,
    workersAuthority: workersAuthority(authorities),
    expiries: Object.entries(NAMES).map(([name, key]) => ({ name, expiresAt: expiryOf(key) })),
    encryptionKeyNumber: encryptionKeyNumber(authorities),
    createdAt: validityOf(firstCertificate).from,
    rotatedAt,
    rotation,
    otherKeyId: alsoTrusted.serviceAccount && keyIdOf(alsoTrusted.serviceAccount.publicKey),
    withdrawnKeyIds: authorities.withdrawnKeyIds,
  };
}
