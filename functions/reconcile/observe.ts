import type { Instance } from '../../shared/clients/aws/auto-scaling.ts';
import type { TableReader } from '../../shared/clients/aws/table.ts';
import { instancesAmong } from '../../shared/controller/plan.ts';
import { IMAGE_LABEL, REPLACE_ANNOTATION } from '../../shared/core/names.ts';
import { isUnknown, knownOrNone, type Observed, observe } from '../../shared/core/observed.ts';
import { isRotating } from '../../shared/nodes/rollout/credentials.ts';
import { readFingerprints } from '../../shared/nodes/rollout/fingerprints.ts';
import { readStables, recentFailures } from '../../shared/nodes/rollout/observe.ts';
import { needsOwnMachine, type Wanted, whyOutdated } from '../../shared/nodes/rollout/outdated.ts';
import { sampleOf } from '../../shared/nodes/rollout/samples.ts';
import { withPatches } from '../../shared/nodes/rollout/stock-image.ts';
import {
  type ClusterState,
  indexBy,
  isNodeOf,
  observeApi,
  observeClusterState,
} from '../../shared/nodes/state/cluster-state.ts';
import { labelsAndTaintsPatch } from '../../shared/nodes/state/labels-and-taints.ts';
import { isInService, isLaunching } from '../../shared/nodes/state/lifecycle-state.ts';
import { CAPACITY_TYPE_LABEL } from '../../shared/spec/labels.ts';
import { groupNamed } from '../../shared/spec/spec.ts';
import type { CopiedCollection } from '../../shared/store/collection.ts';
import { CLUSTER_ID } from '../../shared/store/table/cluster.ts';
import { hibernations } from '../../shared/store/table/hibernation.ts';
import { joinRecords, leaveRecords } from '../../shared/store/table/lifecycle.ts';
import {
  notices,
  replacements,
  rolloutDeadlines,
  shortfalls,
  unhealthyConditions,
  workerGenerations,
} from '../../shared/store/table/replacements.ts';
import { drainRequests, replaceRequests, rollRequests } from '../../shared/store/table/requests.ts';
import type { Context } from './clients.ts';
import { kubeletUser, SERVING_SIGNER } from './nodes/serving-certificates.ts';
import { observeTargets } from './nodes/target-groups.ts';
import { observeChosen, withMachines } from './observe-chosen.ts';
import { KINDS } from './resources/definitions.ts';
import { withSamples } from './state/samples.ts';
import type { GroupMember, InstanceRecords, World } from './state/world.ts';

type ListedInstance = Omit<GroupMember, keyof InstanceRecords | 'pods'>;

export async function observeReconcile(context: Context): Promise<Observed<World>> {
  // Read before `init`, so that a control plane that has just been halted is never taken for one that is back.
  const hibernation = await observe('The table', () => hibernations.get(context.table, CLUSTER_ID));
  if (isUnknown(hibernation)) return hibernation;
  const deployed = await observeClusterState(context);
  if (isUnknown(deployed)) return deployed;
  const [{ listed, ...ofNodes }, resources, targets] = await Promise.all([
    observeMembers(context, deployed),
    observeApi(deployed, () => readResources(context)),
    observeTargets(context, deployed.spec),
  ]);
  const cluster = await observe('The table', () => withPatchedImages(context, deployed, listed));
  if (isUnknown(cluster)) return cluster;
  const unusual = listed.filter((each) => !needsNoAttention(each, !ofNodes.apiError)).map(({ instance }) => instance);
  const older = listed.map(({ instance }) => instance).filter(({ hasLatestTemplate }) => !hasLatestTemplate);
  const launching = new Set(listed.filter(isOnlyLaunching).map(({ instance }) => instance));
  const toDescribe = [...unusual.filter((each) => !launching.has(each)), ...sampleOf(older)];
  const [allRecords, rolls, short, deadlines, reported] = await Promise.all([
    observe('The table', () => readRecords(context, [...unusual, ...older], toDescribe)),
    observe('The table', () => rollRequests.list(context.table)),
    observe('The table', () => shortfalls.list(context.table, aboveTheirMaximum(cluster))),
    observe('The table', () => readRolloutDeadlines(context)),
    isRotating(cluster.init?.credentials, 'worker')
      ? observe('The table', () => workerGenerations.get(context.table, CLUSTER_ID))
      : undefined,
  ]);
  if (isUnknown(allRecords)) return allRecords;
  if (isUnknown(rolls)) return rolls;
  if (isUnknown(short)) return short;
  if (isUnknown(deadlines)) return deadlines;
  if (isUnknown(reported)) return reported;

  const recorded = listed.map((each): GroupMember => {
    const { id } = each.instance;
    return { ...each, ...(allRecords.get(id) ?? { id, machine: undefined, notices: [] }) };
  });
  const compared = await observe('The table', () => withFingerprints(context, { ...cluster, rolls }, recorded));
  if (isUnknown(compared)) return compared;
  const { members, fingerprints } = compared;
  const wanted = { ...cluster, now: context.clock.now(), rolls, fingerprints };
  const isAnyOutdated = members.some((each) => whyOutdated(wanted, each));
  const failures = isAnyOutdated ? await observe('The table', () => recentFailures(context.table)) : [];
  if (isUnknown(failures)) return failures;
  const ids = new Set(members.map(({ id }) => id));
  const facts = {
    ...wanted,
    hibernation,
    failures,
    ...ofNodes,
    workerGeneration: reported?.generation,
    resources,
    targets,
    shortfalls: short,
    rolloutDeadlines: deadlines,
    activities: await readActivities(context, cluster, [...allRecords.values()]),
    unlistedInstances: [...allRecords.values()].filter(({ id }) => !ids.has(id)),
  };
  return observeChosen(context, facts, members);
}

/** A cluster without a window has a patch only from an earlier one, and its Nodes then show that. */
async function withPatchedImages(
  { table }: Context,
  cluster: ClusterState,
  listed: readonly ListedInstance[],
): Promise<ClusterState> {
  const { spec, groups } = cluster;
  if (!spec.maintenance && !listed.some(({ node }) => node?.labels[IMAGE_LABEL])) return cluster;
  return { ...cluster, groups: withPatches(groups, spec, await readStables(table, spec)) };
}

/** Also reads the machines for which no sample can stand in. */
async function withFingerprints(
  context: Context,
  cluster: Omit<Wanted, 'fingerprints'>,
  recorded: readonly GroupMember[],
): Promise<Pick<World, 'members' | 'fingerprints'>> {
  const sampled = withSamples(recorded);
  const wanted = { ...cluster, fingerprints: await readFingerprints(context.table, cluster.spec, sampled) };
  const inDoubt = sampled.filter((each) => needsOwnMachine(wanted, each));
  if (inDoubt.length === 0) return { members: sampled, fingerprints: wanted.fingerprints };
  const members = await withMachines(context, sampled, inDoubt);
  return { members, fingerprints: await readFingerprints(context.table, cluster.spec, members) };
}

/** A cluster without a window reads them only to delete those that its window has left. */
async function readRolloutDeadlines({ table, spec, lastWaits }: Context): Promise<World['rolloutDeadlines']> {
  const hadWindow = lastWaits.some(({ reason }) => reason === 'maintenance-window' || reason === 'windows-missed');
  return spec.maintenance || hadWindow ? rolloutDeadlines.list(table) : [];
}

function aboveTheirMaximum({ groups, spec }: ClusterState): string[] {
  return groups
    .filter(({ name, role, maxSize }) => role === 'worker' && maxSize > (groupNamed(spec, name)?.maxSize ?? maxSize))
    .map(({ name }) => name);
}

async function readActivities(
  { autoScaling }: Context,
  { groups }: ClusterState,
  allRecords: readonly InstanceRecords[],
): Promise<World['activities']> {
  const names = new Set(allRecords.flatMap(({ replacement }) => (replacement?.rollback ? replacement.group : [])));
  const read = groups
    .filter(({ name }) => names.has(name))
    .map(async (group) => [group.name, await observe('Auto Scaling', () => autoScaling.activities(group))] as const);
  return new Map(await Promise.all(read));
}

async function readResources({ resources, spec }: Context): Promise<World['resources']> {
  const { list } = resources(spec.apiHost);
  return Object.fromEntries(await Promise.all(KINDS.map(async (kind) => [kind, await list(kind)])));
}

async function observeMembers(
  context: Context,
  cluster: ClusterState,
): Promise<{ listed: ListedInstance[] } & Pick<World, 'otherNodes' | 'apiError' | 'unreadRequests'>> {
  const kubernetes = context.kubernetes(cluster.spec.apiHost);
  const [nodes, requests] = await Promise.all([
    observeApi(cluster, () => kubernetes.nodes()),
    observeApi(cluster, () => kubernetes.signingRequests()),
  ]);
  const nodeNamed = new Map(knownOrNone(nodes).map((node) => [node.name, node]));
  const serving = knownOrNone(requests).filter(({ signer }) => signer === SERVING_SIGNER);
  const requestsBy = Map.groupBy(serving, ({ requester }) => requester);
  const listed = cluster.groups.flatMap((group) =>
    group.instances.map((instance) => {
      const named = nodeNamed.get(instance.id);
      const node = named && isNodeOf(named, instance) ? named : undefined;
      const settings = groupNamed(cluster.spec, group.name);
      const servingRequests = requestsBy.get(kubeletUser(instance.id)) ?? [];
      return { instance, group, settings, node, hasForeignNode: named !== node, servingRequests };
    }),
  );
  if (isUnknown(nodes)) return { listed, otherNodes: [], apiError: nodes };
  const ids = new Set(listed.map(({ instance }) => instance.id));
  const otherNodes = nodes.filter(({ name }) => !ids.has(name));
  return { listed, otherNodes, unreadRequests: isUnknown(requests) ? requests : undefined };
}

/** While all are like this, with the latest template and no record here, a pass skips EC2 and other lanes' records. */
function needsNoAttention({ instance, settings, node, servingRequests }: ListedInstance, isApiUp: boolean): boolean {
  if (servingRequests.some(({ isDecided }) => !isDecided)) return false;
  if (instance.role === 'control-plane') return instance.hasLatestTemplate;
  if (!isInService(instance)) return false;
  if (!node) return !isApiUp;
  const patch = settings && labelsAndTaintsPatch(settings, node, undefined, { addsNoExecute: true });
  return node.isReady && CAPACITY_TYPE_LABEL in node.labels && !(REPLACE_ANNOTATION in node.annotations) && !patch;
}

/** Its machine is the join lane's concern until its kubelet asks for a serving certificate. */
function isOnlyLaunching({ instance, servingRequests }: ListedInstance): boolean {
  const isCurrentWorker = instance.role === 'worker' && instance.hasLatestTemplate;
  return isCurrentWorker && isLaunching(instance) && servingRequests.every(({ isDecided }) => isDecided);
}

/** The table is read by partition, whatever the number of `instances`. EC2 is asked only about those `toDescribe`. */
async function readRecords(
  { table, ec2, lastWaits }: Context,
  instances: readonly Instance[],
  toDescribe: readonly Instance[],
): Promise<Map<string, InstanceRecords>> {
  const unusual = instances.map(({ id }) => id);
  const [noticesOf, requested, unhealthy, replacing] = await Promise.all([
    notices.list(table).then((all) => Map.groupBy(all, ({ instanceId }) => instanceId)),
    byInstance(table, replaceRequests('worker')),
    byInstance(table, unhealthyConditions),
    byInstance(table, replacements, [...unusual, ...instancesAmong(lastWaits)]),
  ]);
  const recorded = [noticesOf, requested, unhealthy, replacing].flatMap((map) => [...map.keys()]);
  const ids = [...new Set([...unusual, ...recorded])];
  if (ids.length === 0) return new Map();
  const [joining, leaving, draining, machines] = await Promise.all([
    byInstance(table, joinRecords('worker'), unusual),
    replacing.size > 0 ? byInstance(table, leaveRecords('worker')) : undefined,
    replacing.size > 0 ? byInstance(table, drainRequests) : undefined,
    observe('EC2', () => ec2.machines([...toDescribe.map(({ id }) => id), ...recorded])),
  ]);
  const machineOf = indexBy(machines, ({ id }) => id);
  const recordsOf = (id: string): InstanceRecords => ({
    id,
    machine: machineOf(id),
    notices: noticesOf.get(id) ?? [],
    request: requested.get(id),
    unhealthy: unhealthy.get(id),
    replacement: replacing.get(id),
    drainRequest: draining?.get(id),
    join: joining.get(id),
    leave: leaving?.get(id),
  });
  return new Map(ids.map((id) => [id, recordsOf(id)]));
}

async function byInstance<T extends { readonly instanceId: string }>(
  table: TableReader,
  records: Pick<CopiedCollection<T>, 'list'>,
  expected?: readonly string[],
): Promise<Map<string, T>> {
  return new Map((await records.list(table, expected)).map((record) => [record.instanceId, record]));
}
