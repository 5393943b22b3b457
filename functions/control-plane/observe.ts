import type { Machine } from '../../shared/clients/aws/ec2.ts';
import { INSTANCE_ID_PATTERN } from '../../shared/core/names.ts';
import { isUnknown, knownOrNone, type Observed, observe } from '../../shared/core/observed.ts';
import { observeTerminations } from '../../shared/nodes/drain/observe.ts';
import { observeJoins } from '../../shared/nodes/join/observe.ts';
import { readFingerprints } from '../../shared/nodes/rollout/fingerprints.ts';
import { observeRollouts } from '../../shared/nodes/rollout/observe.ts';
import { withPatches } from '../../shared/nodes/rollout/stock-image.ts';
import {
  type ClusterState,
  instancesOf,
  observeApi,
  observeClusterState,
} from '../../shared/nodes/state/cluster-state.ts';
import { isMarkedInitialised } from '../../shared/store/secrets.ts';
import { backupStates } from '../../shared/store/table/backups.ts';
import { CLUSTER_ID, isRestoring } from '../../shared/store/table/cluster.ts';
import { COPIED, stateRecords } from '../../shared/store/table/control-plane.ts';
import { hibernations } from '../../shared/store/table/hibernation.ts';
import {
  replaceRequests,
  restoreRequests,
  rotationRequests,
  snapshotRequests,
} from '../../shared/store/table/requests.ts';
import type { Context } from './clients.ts';
import { nextToDefragment } from './etcd/space.ts';
import { readPodRoles } from './pod-roles/observe.ts';
import { observeRotation } from './rotation/observe.ts';
import { isChangeDue } from './scaling/size.ts';
import { readNodes } from './state/nodes.ts';
import { type EtcdState, observeEtcd, observeExpiries, observeMachineHealth } from './state/observe-health.ts';
import { findState, recordedVoters } from './state/records.ts';
import { type ControlPlane, inService, type Records, type Scripts } from './state/world.ts';
import { candidatesIn } from './upgrade/rollout.ts';

export type ControlPlaneSnapshot = Observed<ControlPlane>;

const NOT_READ = { unknown: 'it was not read in this pass' };

export async function observeControlPlane(context: Context): Promise<ControlPlaneSnapshot> {
  const [cluster, records, rollouts] = await Promise.all([
    observeClusterState(context, { role: 'control-plane' }),
    observe('The table', () => readRecords(context)),
    observeRollouts(context),
  ]);
  if (isUnknown(cluster)) return cluster;
  if (isUnknown(records)) return records;
  if (isUnknown(rollouts)) return rollouts;

  const listed = instancesOf(cluster, 'control-plane').map((instance) => instance.id);
  const [machines, targets, wasInitialised, scripts, volumes, volumeSnapshots] = await Promise.all([
    observe('EC2', () => context.ec2.machines([...listed, ...mayHoldData(cluster, records)])),
    observe('Elastic Load Balancing', () => context.targets.list()),
    cluster.init?.state === 'done' || observe('Secrets Manager', () => isMarkedInitialised(context.authorities)),
    observeScripts(context, cluster, records),
    observe('EC2', () => context.etcdVolumes.list()),
    cluster.init?.recovery ? observe('EC2', () => context.etcdVolumes.snapshots()) : NOT_READ,
  ]);
  const etcd = await observeEtcd(context, cluster, machines);

  // Calling a control-plane node directly keeps this lane working while the load balancer does not.
  const staying = new Set(knownOrNone(targets).flatMap(({ address, state }) => (state === 'healthy' ? [address] : [])));
  const ready = etcd.readyApis.find((address) => staying.has(address)) ?? etcd.readyApis[0];
  // A snapshot's admission rules can keep the API server from turning ready, until it is exempted from them.
  const restoringOn = isRestoring(cluster.init) && cluster.init?.recovery?.firstNode;
  const firstNode = knownOrNone(machines).find(({ id }) => id === restoringOn);
  const apiHost = ready ?? firstNode?.address ?? cluster.spec.apiHost;
  const kubernetes = context.kubernetes(apiHost);
  const nodes = await observeApi(cluster, () => readNodes(kubernetes, cluster.spec));

  const suspects = deadOrUnlistedInstances(cluster, records, etcd, machines, listed);
  const sources = { role: 'control-plane', cluster, kubernetes, nodes, suspects } as const;
  const running = isUnknown(nodes) ? undefined : cluster.init?.kubernetesVersion;
  const [joins, terminations, machineHealth, expiries, podRoles, rotation] = await Promise.all([
    observeJoins(context, sources),
    observeTerminations(context, sources),
    observeMachineHealth(context, cluster, machines, etcd),
    observeExpiries(context, records, etcd),
    running ? observeApi(cluster, () => readPodRoles(context, kubernetes, running, etcd.members)) : undefined,
    observeRotation(context, { ...cluster, ...records }, kubernetes),
  ]);
  if (isUnknown(joins)) return joins;
  if (isUnknown(terminations)) return terminations;

  const stables = [...joins.revisions.values()].flatMap(({ stored }) => stored ?? []);
  const groups = withPatches(cluster.groups, cluster.spec, stables);
  const parts = { ...cluster, groups, ...records, ...rollouts, ...joins, ...terminations, ...etcd, ...machineHealth };
  const own = { wasInitialised, machines, volumes, volumeSnapshots, expiries, targets, nodes, apiHost, podRoles };
  const seen = { ...parts, ...scripts, ...rotation, ...own, components: NOT_READ, fingerprints: new Map() };
  const fingerprints = await observe('The table', () =>
    readFingerprints(context.table, cluster.spec, candidatesIn(seen)),
  );
  if (isUnknown(fingerprints)) return fingerprints;
  const world = { ...seen, fingerprints };
  const serving = inService(world).map(({ id }) => id);
  const [isDue, isShipping] = [isChangeDue(world), cluster.spec.clusterLogging && !isUnknown(nodes)];
  const pods = isDue || isShipping ? await observeApi(cluster, () => kubernetes.podsOn(serving)) : NOT_READ;
  // Read last, so that no snapshot can begin before the defragmentation does.
  const isBackupRunning =
    nextToDefragment(world) && (await observe('The table', () => context.leases.isHeld('backup', context.clock.now())));
  return { ...world, components: isDue ? pods : NOT_READ, podsForLogs: isShipping ? pods : undefined, isBackupRunning };
}

async function readRecords({ table }: Context): Promise<Records> {
  const [stored, requests, restoreRequest, rotationRequest, hibernation, backups = {}] = await Promise.all([
    stateRecords.list(table, COPIED),
    replaceRequests('control-plane').list(table),
    restoreRequests.get(table, CLUSTER_ID),
    rotationRequests.get(table, CLUSTER_ID),
    hibernations.get(table, CLUSTER_ID),
    backupStates.get(table, CLUSTER_ID),
  ]);
  const asked = findState({ stateRecords: stored }, 'snapshot');
  const isPending = asked && (backups.newest?.takenAt ?? 0) < asked.at;
  // The backup lane acts only on the request, so one that is gone must be made again.
  const isLost = isPending && !(await snapshotRequests.get(table, asked.purpose));
  const kept = isLost ? stored.filter((stateRecord) => stateRecord !== asked) : stored;
  return { stateRecords: kept, replaceRequests: requests, restoreRequest, rotationRequest, hibernation, backups };
}

async function observeScripts(context: Context, { init }: ClusterState, records: Records): Promise<Scripts> {
  const commandIds = records.stateRecords.flatMap(
    (each) => ('command' in each && each.command?.id) || ('commandId' in each && each.commandId) || [],
  );
  const [snapshots, invocations] = await Promise.all([
    isRestoring(init) ? observe('S3', () => context.snapshots.list()) : NOT_READ,
    observe('Systems Manager', () => context.commands.invocations(commandIds)),
  ]);
  return { snapshots, invocations };
}

/** Includes voters that were detached from their group, since they still vote. */
function mayHoldData({ init }: ClusterState, records: Records): string[] {
  const voters = recordedVoters(records).map(({ name }) => name);
  const former = isRestoring(init) ? [...(init?.recovery?.former ?? []), init?.recovery?.firstNode ?? ''] : [];
  return [...voters, ...former].filter((id) => INSTANCE_ID_PATTERN.test(id));
}

/** Instances that are dead, or that something refers to although their group does not list them. */
function deadOrUnlistedInstances(
  cluster: ClusterState,
  records: Records,
  { members, views }: EtcdState,
  machines: Observed<readonly Machine[]>,
  listed: readonly string[],
): string[] {
  const referred = [
    ...[...knownOrNone(members), ...views.flatMap((view) => view.members)].map(({ name }) => name),
    ...mayHoldData(cluster, records),
    ...records.replaceRequests.map(({ instanceId }) => instanceId),
    ...(cluster.init?.state === 'claimed' ? [cluster.init.instanceId ?? ''] : []),
  ];
  const dead = knownOrNone(machines).flatMap(({ id, state }) => (state === 'terminated' ? [id] : []));
  return [...referred.filter((id) => INSTANCE_ID_PATTERN.test(id) && !listed.includes(id)), ...dead];
}
