/** A new stack that starts from what another has kept. */
import { clusterInfoOf } from '../../../../functions/admin/spec/cluster-info.ts';
import { createSpec } from '../../../../functions/admin/spec/publish.ts';
import { CLUSTER_ID } from '../../../../shared/store/table/cluster.ts';
import { specs } from '../../../../shared/store/table/spec.ts';
import { AUTHORITIES } from '../../world/aws/secrets.ts';
import { tableOf } from '../../world/aws/table.ts';
import { anAccount, steppingClock } from './cluster.ts';

export const KEPT = {
  authorities: 'arn:aws:secretsmanager:us-east-1:123456789012:secret:old-a1B2c3',
  backups: 'old-bucket',
};

export const snapshotsOf = async (old) =>
  (await old.bucket.snapshots.list()).map((snapshot) => ({ ...snapshot, etcdVersion: old.spec.etcdVersion }));

/** A new account, whose EC2 knows none of the old machines, as far as its stack's first custom resource. */
export async function successorOf(old, { controlPlanes = 3, startFrom = KEPT, settings, kept } = {}) {
  const simulation = anAccount({ seed: 2, controlPlanes, settings: { ...settings, startFrom } });
  const { storage, authorities, bucket } = simulation;
  // The checks must treat the snapshot's Nodes as Muster's own.
  for (const [id, host] of old.hosts.all) simulation.hosts.all.set(id, host);
  authorities.versions.length = 0;
  // The stack's issuer publishes what the secret trusts.
  simulation.issuerKeys = old.issuerKeys;
  await storage.table.write([specs.remove(CLUSTER_ID)]);
  const publisher = {
    clock: steppingClock(simulation),
    table: tableOf('admin', storage.table),
    location: { account: '123456789012', region: 'us-east-1' },
    authorities: authorities.secret,
    signingKeys: simulation.signingKeys.secret,
    pki: simulation.pki,
    loadBalancers: async () => [],
    archive: {
      copyFrom: async (_bucket, { id }) => bucket.stored.set(id, { ...old.bucket.stored.get(id) }),
      writeClusterInfo: async () => {},
    },
    kept: () => ({
      authorities: old.authorities.secret,
      archive: { snapshots: () => snapshotsOf(old), readClusterInfo: async () => clusterInfoOf(old.spec, AUTHORITIES) },
      machines: async () => [],
      ...kept,
    }),
  };
  return { simulation, create: () => createSpec(publisher, simulation.spec) };
}
