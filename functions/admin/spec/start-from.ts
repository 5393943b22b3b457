/**
 * A new stack takes over a cluster whose stack is gone. It is recorded as having lost every machine, so the
 * control-plane lane restores it instead of running init. The source is only read, so a failed attempt loses nothing.
 */
import { retryUntilVisible } from '../../../shared/clients/retry.ts';
import { freshestFirst, type Snapshot } from '../../../shared/clients/snapshots/snapshots.ts';
import { isUnknown, observe } from '../../../shared/core/observed.ts';
import type { Authorities } from '../../../shared/pki/authorities.ts';
import { catchUp } from '../../../shared/pki/rotation.ts';
import type { StartFrom } from '../../../shared/spec/schema/backups.ts';
import type { Spec } from '../../../shared/spec/spec.ts';
import { etcdVersionError } from '../../../shared/spec/versions/versions.ts';
import { BUCKET_FILES, type ClusterInfo, type Location, locationOf } from '../../../shared/store/bucket.ts';
import { markInitialised, readAuthorities, storeFirstAuthorities } from '../../../shared/store/secrets.ts';
import { CLUSTER_ID, type InitRecord, inits } from '../../../shared/store/table/cluster.ts';
import type { SourceCluster, SpecClients } from './clients.ts';
import { clusterInfoOf } from './cluster-info.ts';

/** The freshest, and two to fall back on should it prove corrupt. */
const SNAPSHOTS_COPIED = 3;

export async function importCluster(clients: SpecClients, spec: Spec, startFrom: StartFrom): Promise<void> {
  const { table, clock, archive } = clients;
  const { backups } = startFrom;
  const kept = clients.kept(startFrom);
  const [secret, note] = await Promise.all([kept.authorities.read(), kept.archive.readClusterInfo()]);
  if (!secret) throw new Error(`startFrom: there is no secret ${startFrom.authorities}`);
  if (!note) throw new Error(`startFrom: there is no bucket ${backups} with Muster's ${BUCKET_FILES.cluster} in it`);

  const authorities = await catchUp(clients.pki, await readAuthorities(kept.authorities), note.lastSwitch);
  const snapshots = snapshotsToCopy(await kept.archive.snapshots(), startFrom);
  const errors = [
    ...runningMachineErrors(await kept.machines(clients.location.region)),
    ...(startFrom.oldClusterIsGone
      ? []
      : await errorsElsewhere(kept, clients.location, note.locations ?? [locationOf(startFrom.authorities)])),
    ...fixedSettingErrors(note, clusterInfoOf(spec, authorities)),
    ...oldSecretErrors(note, authorities, startFrom),
    ...versionErrors(snapshots[0], spec, startFrom),
  ];
  if (errors.length > 0) throw new Error(`startFrom: ${errors.join('; ')}`);

  await Promise.all(snapshots.map((snapshot) => archive.copyFrom(backups, snapshot)));
  await storeFirstAuthorities(clients.authorities, authorities);
  await retryUntilVisible(clock, () => markInitialised(clients.authorities));
  await table.write([inits.put(CLUSTER_ID, initRecordForRestore(spec, startFrom, clock.now()))]);
}

function snapshotsToCopy(all: readonly Snapshot[], { snapshot }: StartFrom): Snapshot[] {
  if (snapshot) return all.filter(({ id }) => id === snapshot);
  return freshestFirst(all).slice(0, SNAPSHOTS_COPIED);
}

/** This also refuses a second stack from the same source, since it has the same name, tags and viewer. */
function runningMachineErrors(machines: readonly string[]): string[] {
  if (machines.length === 0) return [];
  const some = machines.slice(0, 3).join(', ');
  return [`the cluster still has machines (${some}), and must never run twice: destroy its stack, or terminate them`];
}

/**
 * Without the user's statement, a cluster starts only in one of its recorded locations, and only if EC2 shows no machine
 * in any of them. So of two such starts, the second always sees the first.
 */
async function errorsElsewhere(kept: SourceCluster, own: Location, locations: readonly Location[]): Promise<string[]> {
  const unconfirmed = (why: string): string[] => [
    `Muster cannot confirm that the old cluster is gone, since ${why}. It must never run twice: ` +
      'make sure that none of its machines can run again, and then set startFrom.oldClusterIsGone to true',
  ];
  const foreign = locations.find(({ account }) => account !== own.account);
  if (foreign) return unconfirmed(`it may run in the account ${foreign.account}`);
  const others = locations.filter(({ region }) => region !== own.region);
  if (others.length === locations.length)
    return unconfirmed(`it has neither run in ${own.region} nor been replicated there`);
  const errors = others.map(async ({ region }) => {
    const machines = await observe(`EC2 in ${region}`, () => kept.machines(region));
    return isUnknown(machines)
      ? unconfirmed(machines.unknown)
      : runningMachineErrors(machines.map((id) => `${id} in ${region}`));
  });
  return (await Promise.all(errors)).flat();
}

function fixedSettingErrors(kept: ClusterInfo, wanted: ClusterInfo): string[] {
  return [
    ...(kept.fingerprint === wanted.fingerprint ? [] : ['the authorities and the backups are of different clusters']),
    ...(['name', 'podCidr', 'serviceCidr'] as const)
      .filter((key) => kept[key] !== wanted[key])
      .map((key) => `${key} was fixed when the cluster was first created: set it to ${kept[key]}`),
  ];
}

/** A copy that was made by hand cannot decrypt later snapshots, and would bring withdrawn keys back. */
function oldSecretErrors(
  { lastSwitch }: ClusterInfo,
  { generation = 0 }: Authorities,
  { backups }: StartFrom,
): string[] {
  if (!lastSwitch || generation >= lastSwitch.generation) return [];
  return [
    `the secret is from before the rotation of ${new Date(lastSwitch.at).toISOString()}: name a later copy. If there is none, ` +
      `remove lastSwitch from ${BUCKET_FILES.cluster} in ${backups}, name a snapshot from before the cluster left those keys, ` +
      'and run "muster rotate" afterwards',
  ];
}

function versionErrors(snapshot: Snapshot | undefined, spec: Spec, startFrom: StartFrom): string[] {
  if (!snapshot) return [`${startFrom.backups} holds no snapshot ${startFrom.snapshot ?? 'at all'}`];
  const { id, kubernetesVersion, etcdVersion } = snapshot;
  if (kubernetesVersion === spec.kubernetesVersion)
    return [etcdVersionError(spec.etcdVersion, etcdVersion) || []].flat();
  const remedy = `set kubernetesVersion to ${kubernetesVersion}, and upgrade afterwards`;
  return [`snapshot ${id} is of another version: ${remedy}`];
}

function initRecordForRestore(
  { kubernetesVersion, etcdVersion }: Spec,
  { backups }: StartFrom,
  now: number,
): InitRecord {
  const recovery = { epoch: 1, startedAt: now, cause: `the stack starts from ${backups}`, former: [], refused: [] };
  return { state: 'done', kubernetesVersion, etcdVersion, recovery };
}
