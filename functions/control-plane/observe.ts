import type { Machine } from '../../shared/clients/aws/ec2.ts';
import { INSTANCE_ID_PATTERN } from '../../shared/core/names.ts';
import { isUnknown, knownOrNone, type Observed, observe } from '../../shared/core/observed.ts';
import { observeDepartures } from '../../shared/nodes/drain/observe.ts';
import { observeArrivals } from '../../shared/nodes/join/observe.ts';
import { readFingerprints } from '../../shared/nodes/rollout/fingerprints.ts';
import { observeRollouts } from '../../shared/nodes/rollout/observe.ts';
import { type Fleet, instancesOf, observeApi, observeFleet } from '../../shared/nodes/state/cluster-state.ts';
import { isMarkedInitialised } from '../../shared/store/secrets.ts';
import { backupStates } from '../../shared/store/table/backups.ts';
import { isRestoring, ONLY } from '../../shared/store/table/cluster.ts';
import { COPIED, memories } from '../../shared/store/table/control-plane.ts';
import { replaceRequests, restoreRequests, snapshotRequests } from '../../shared/store/table/requests.ts';
import type { Context } from './clients.ts';
import { nextToDefragment } from './etcd/space.ts';
import { isChangeDue } from './scaling/size.ts';
import { type EtcdState, observeEtcd, observeExpiries, observeVitals } from './state/observe-health.ts';
import { recall } from './state/records.ts';
import { type ControlPlane, inService, type Records, type Scripts } from './state/world.ts';
import { candidatesIn } from './upgrade/rollout.ts';

export type ControlPlaneSnapshot = Observed<ControlPlane>;

const NOT_READ = { unknown: 'it was not read in this pass' };

export async function observeControlPlane(context: Context): Promise<ControlPlaneSnapshot> {
  const [fleet, records, rollouts] = await Promise.all([
    observeFleet(context),
    observe('The table', () => readRecords(context)),
    observeRollouts(context),
  ]);
  if (isUnknown(fleet)) return fleet;
  if (isUnknown(records)) return records;
  if (isUnknown(rollouts)) return rollouts;

  const listed = instancesOf(fleet, 'control-plane').map((instance) => instance.id);
  const [machines, targets, wasInitialised, scripts] = await Promise.all([
    observe('EC2', () => context.ec2.machines([...listed, ...mayHoldData(fleet, records)])),
    observe('Elastic Load Balancing', () => context.targets.list()),
    fleet.init?.state === 'done' || observe('Secrets Manager', () => isMarkedInitialised(context.authorities)),
    observeScripts(context, fleet, records),
  ]);
  const etcd = await observeEtcd(context, fleet, machines);

  // Going straight to a control plane keeps this lane working while the load balancer does not.
  const staying = new Set(knownOrNone(targets).flatMap(({ address, state }) => (state === 'healthy' ? [address] : [])));
  const ready = etcd.readyApis.find((address) => staying.has(address)) ?? etcd.readyApis[0];
  // A snapshot's admission rules can keep the API server from turning ready, until it is exempted from them.
  const founder = knownOrNone(machines).find(
    ({ id }) => isRestoring(fleet.init) && id === fleet.init?.recovery?.founder,
  );
  const apiHost = ready ?? founder?.address ?? fleet.spec.apiHost;
  const kubernetes = context.kubernetes(apiHost);
  const nodes = await observeApi(fleet, () => kubernetes.nodes());

  const suspects = suspectsOf(fleet, records, etcd, machines, listed);
  const sources = { role: 'control-plane', fleet, kubernetes, nodes, suspects } as const;
  const [arrivals, departures, vitals, expiries] = await Promise.all([
    observeArrivals(context, sources),
    observeDepartures(context, sources),
    observeVitals(context, fleet, machines, etcd),
    observeExpiries(context, records, etcd),
  ]);
  if (isUnknown(arrivals)) return arrivals;
  if (isUnknown(departures)) return departures;

  const parts = { ...fleet, ...records, ...rollouts, ...arrivals, ...departures, ...etcd, ...vitals, ...scripts };
  const seen = {
    ...parts,
    wasInitialised,
    machines,
    expiries,
    targets,
    nodes,
    apiHost,
    components: NOT_READ,
    fingerprints: new Map(),
  };
  const fingerprints = await observe('The table', () =>
    readFingerprints(context.table, fleet.spec, candidatesIn(seen)),
  );
  if (isUnknown(fingerprints)) return fingerprints;
  const world = { ...seen, fingerprints };
  const serving = inService(world).map(({ id }) => id);
  const components = isChangeDue(world) ? await observeApi(fleet, () => kubernetes.podsOn(serving)) : NOT_READ;
  // Read last, so that no snapshot can begin before the defragmentation does.
  const isBackupRunning =
    nextToDefragment(world) && (await observe('The table', () => context.leases.isHeld('backup', context.clock.now())));
  return { ...world, components, isBackupRunning };
}

async function readRecords({ table }: Context): Promise<Records> {
  const [remembered, marks, restoreRequest, backups = {}] = await Promise.all([
    memories.list(table, COPIED),
    replaceRequests('control-plane').list(table),
    restoreRequests.get(table, ONLY),
    backupStates.get(table, ONLY),
  ]);
  const asked = recall({ memories: remembered }, 'snapshot');
  const isOwed = asked && (backups.newest?.takenAt ?? 0) < asked.at;
  // The backup lane knows only of the request, so one that is gone is made again.
  const isLost = isOwed && !(await snapshotRequests.get(table, asked.purpose));
  const kept = isLost ? remembered.filter((memory) => memory !== asked) : remembered;
  return { memories: kept, replaceRequests: marks, restoreRequest, backups };
}

async function observeScripts(context: Context, { init }: Fleet, records: Records): Promise<Scripts> {
  const commandIds = records.memories.flatMap(
    (memory) => ('command' in memory && memory.command?.id) || ('commandId' in memory && memory.commandId) || [],
  );
  const [snapshots, invocations] = await Promise.all([
    isRestoring(init) ? observe('S3', () => context.snapshots.list()) : NOT_READ,
    observe('Systems Manager', () => context.commands.invocations(commandIds)),
  ]);
  return { snapshots, invocations };
}

/** An instance can be detached from its group, and vote all the same. */
function mayHoldData({ init }: Fleet, records: Records): string[] {
  const voters = (recall(records, 'voters')?.voters ?? []).map(({ name }) => name);
  const former = isRestoring(init) ? [...(init?.recovery?.former ?? []), init?.recovery?.founder ?? ''] : [];
  return [...voters, ...former].filter((id) => INSTANCE_ID_PATTERN.test(id));
}

/** Instances that are dead, or that something refers to although their group does not list them. */
function suspectsOf(
  fleet: Fleet,
  records: Records,
  { members, views }: EtcdState,
  machines: Observed<readonly Machine[]>,
  listed: readonly string[],
): string[] {
  const referred = [
    ...[...knownOrNone(members), ...views.flatMap((view) => view.members)].map(({ name }) => name),
    ...mayHoldData(fleet, records),
    ...records.replaceRequests.map(({ instanceId }) => instanceId),
    ...(fleet.init?.state === 'claimed' ? [fleet.init.instanceId ?? ''] : []),
  ];
  const dead = knownOrNone(machines).flatMap(({ id, state }) => (state === 'terminated' ? [id] : []));
  return [...referred.filter((id) => INSTANCE_ID_PATTERN.test(id) && !listed.includes(id)), ...dead];
}
