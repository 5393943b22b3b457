import type { TableReader } from '../../shared/clients/aws/table.ts';
import type { Pass } from '../../shared/controller/lane.ts';
import { instancesAmong } from '../../shared/controller/plan.ts';
import { REPLACE_ANNOTATION } from '../../shared/core/names.ts';
import { isUnknown, knownOrNone, type Observed, observe } from '../../shared/core/observed.ts';
import { readFingerprints } from '../../shared/nodes/rollout/fingerprints.ts';
import { recentFailures } from '../../shared/nodes/rollout/observe.ts';
import { whyOutdated } from '../../shared/nodes/rollout/outdated.ts';
import { rolloutOf } from '../../shared/nodes/rollout/stage.ts';
import { type Fleet, indexBy, isNodeOf, observeApi, observeFleet } from '../../shared/nodes/state/cluster-state.ts';
import { missingMarks } from '../../shared/nodes/state/labels-and-taints.ts';
import { isInService } from '../../shared/nodes/state/lifecycle-state.ts';
import { groupNamed } from '../../shared/spec/spec.ts';
import type { CopiedCollection } from '../../shared/store/collection.ts';
import { joins, leaves } from '../../shared/store/table/lifecycle.ts';
import { notices, replacements, shortfalls, suspicions } from '../../shared/store/table/replacements.ts';
import { condemnations, replaceRequests, rollRequests } from '../../shared/store/table/requests.ts';
import type { ReconcileClients } from './clients.ts';
import { canTakeNoExecute, lacksNoExecute } from './nodes/labels-and-taints.ts';
import { kubeletUser, SERVING_SIGNER } from './nodes/serving-certificates.ts';
import { observeTargets } from './nodes/target-groups.ts';
import { whoseTurn } from './replacement/rollouts.ts';
import { KINDS } from './resources/definitions.ts';
import type { Dossier, Member, World } from './state/world.ts';

type Context = Pass & ReconcileClients;
type Sighting = Omit<Member, keyof Dossier | 'pods'>;

export async function observeReconcile(context: Context): Promise<Observed<World>> {
  const fleet = await observeFleet(context);
  if (isUnknown(fleet)) return fleet;
  const [{ sightings, blindness, unreadRequests }, resources, targets] = await Promise.all([
    observeMembers(context, fleet),
    observeApi(fleet, () => readResources(context)),
    observeTargets(context, fleet.spec),
  ]);
  const unusual = sightings.filter((each) => !isInOrder(each, !blindness)).map(({ instance }) => instance.id);
  const [dossiers, rolls, short] = await Promise.all([
    observe('The table', () => readDossiers(context, unusual)),
    observe('The table', () => rollRequests.list(context.table)),
    observe('The table', () => shortfalls.list(context.table, aboveTheirMaximum(fleet))),
  ]);
  if (isUnknown(dossiers)) return dossiers;
  if (isUnknown(rolls)) return rolls;
  if (isUnknown(short)) return short;

  const members = sightings.map((each): Member => {
    const { id } = each.instance;
    return { ...each, ...(dossiers.get(id) ?? { id, machine: undefined, notices: [] }), pods: [] };
  });
  const fingerprints = await observe('The table', () => readFingerprints(context.table, fleet.spec, members));
  if (isUnknown(fingerprints)) return fingerprints;
  const wanted = { ...fleet, now: context.clock.now(), rolls, fingerprints };
  const isAnyOutdated = members.some((each) => whyOutdated(wanted, each));
  const failures = isAnyOutdated ? await observe('The table', () => recentFailures(context.table)) : [];
  if (isUnknown(failures)) return failures;
  const ids = new Set(members.map(({ id }) => id));
  const world = {
    ...wanted,
    ...byRole(members),
    failures,
    blindness,
    unreadRequests,
    resources,
    targets,
    shortfalls: short,
    activities: await readActivities(context, fleet, [...dossiers.values()]),
    strays: [...dossiers.values()].filter(({ id }) => !ids.has(id)),
    rollouts: new Map(fleet.groups.map(({ name }) => [name, rolloutOf({ ...wanted, failures }, name, members)])),
  };
  return withPods(context, { ...world, due: whoseTurn(world) });
}

function aboveTheirMaximum({ groups, spec }: Fleet): string[] {
  return groups
    .filter(({ name, role, maxSize }) => role === 'worker' && maxSize > (groupNamed(spec, name)?.maxSize ?? maxSize))
    .map(({ name }) => name);
}

async function readActivities(
  { autoScaling }: Context,
  { groups }: Fleet,
  dossiers: readonly Dossier[],
): Promise<World['activities']> {
  const names = new Set(dossiers.flatMap(({ replacement }) => (replacement?.retreat ? replacement.group : [])));
  const read = groups
    .filter(({ name }) => names.has(name))
    .map(async (group) => [group.name, await observe('Auto Scaling', () => autoScaling.activities(group))] as const);
  return new Map(await Promise.all(read));
}

function byRole(members: readonly Member[]): Pick<World, 'members' | 'workers'> {
  return { members, workers: members.filter(({ instance }) => instance.role === 'worker') };
}

async function withPods({ kubernetes, clock }: Context, world: World): Promise<World> {
  const isChoosable = (each: Member): boolean =>
    world.due.has(each.id) || lacksNoExecute(each) || (!each.condemnation && mayBeChosen(each));
  const choosable = world.members.filter(isChoosable).map(({ id }) => id);
  if (choosable.length === 0) return world;
  const pods = await observeApi(world, () => kubernetes(world.spec.apiHost).podsOn(choosable));
  const podsOn = Map.groupBy(knownOrNone(pods), (pod) => pod.node);
  const members = world.members.map((each) => ({
    ...each,
    pods: isUnknown(pods) ? pods : (podsOn.get(each.id) ?? []),
  }));
  // One that is about to be given its taint may then be current.
  const tainted = new Set(members.filter(canTakeNoExecute).map(({ id }) => id));
  const due = new Set([...world.due].filter((id) => !tainted.has(id)));
  return { ...world, ...byRole(members), due, now: clock.now() };
}

async function readResources({ resources, spec }: Context): Promise<World['resources']> {
  const { list } = resources(spec.apiHost);
  return Object.fromEntries(await Promise.all(KINDS.map(async (kind) => [kind, await list(kind)])));
}

async function observeMembers(
  context: Context,
  fleet: Fleet,
): Promise<{ sightings: Sighting[] } & Pick<World, 'blindness' | 'unreadRequests'>> {
  const kubernetes = context.kubernetes(fleet.spec.apiHost);
  const [nodes, requests] = await Promise.all([
    observeApi(fleet, () => kubernetes.nodes()),
    observeApi(fleet, () => kubernetes.signingRequests()),
  ]);
  const nodeNamed = new Map(knownOrNone(nodes).map((node) => [node.name, node]));
  const serving = knownOrNone(requests).filter(({ signer }) => signer === SERVING_SIGNER);
  const requestsBy = Map.groupBy(serving, ({ requester }) => requester);
  const sightings = fleet.groups.flatMap((group) =>
    group.instances.map((instance) => {
      const named = nodeNamed.get(instance.id);
      const node = named && isNodeOf(named, instance) ? named : undefined;
      const settings = groupNamed(fleet.spec, group.name);
      const servingRequests = requestsBy.get(kubeletUser(instance.id)) ?? [];
      return { instance, group, settings, node, hasNamesake: named !== node, servingRequests };
    }),
  );
  if (isUnknown(nodes)) return { sightings, blindness: nodes };
  return { sightings, unreadRequests: isUnknown(requests) ? requests : undefined };
}

/** While every instance is in order, and none has a record here, a pass asks neither EC2 nor the other lanes' records. */
function isInOrder({ instance, settings, node, servingRequests }: Sighting, canSee: boolean): boolean {
  if (!instance.hasLatestTemplate || servingRequests.some(({ isDecided }) => !isDecided)) return false;
  if (instance.role === 'control-plane') return true;
  if (!isInService(instance)) return false;
  if (!node) return !canSee;
  const marks = settings && missingMarks(settings, node, undefined, { addsNoExecute: true });
  return node.isReady && !(REPLACE_ANNOTATION in node.annotations) && !marks;
}

function mayBeChosen({ node, request, replacement, notices }: Sighting & Dossier): boolean {
  if (!node) return false;
  return REPLACE_ANNOTATION in node.annotations || notices.length > 0 || (request ?? replacement) !== undefined;
}

async function readDossiers(
  { table, ec2, lastWaits }: Context,
  unusual: readonly string[],
): Promise<Map<string, Dossier>> {
  const [heard, requested, suspected, replacing] = await Promise.all([
    notices.list(table).then((all) => Map.groupBy(all, ({ instanceId }) => instanceId)),
    byInstance(table, replaceRequests('worker')),
    byInstance(table, suspicions),
    byInstance(table, replacements, [...unusual, ...instancesAmong(lastWaits)]),
  ]);
  const ids = [...new Set([...unusual, ...[heard, requested, suspected, replacing].flatMap((map) => [...map.keys()])])];
  if (ids.length === 0) return new Map();
  const [joining, leaving, condemned, machines] = await Promise.all([
    byInstance(table, joins('worker'), unusual),
    replacing.size > 0 ? byInstance(table, leaves('worker')) : undefined,
    replacing.size > 0 ? byInstance(table, condemnations) : undefined,
    observe('EC2', () => ec2.machines(ids)),
  ]);
  const machineOf = indexBy(machines, ({ id }) => id);
  const dossierOf = (id: string): Dossier => ({
    id,
    machine: machineOf(id),
    notices: heard.get(id) ?? [],
    request: requested.get(id),
    suspicion: suspected.get(id),
    replacement: replacing.get(id),
    condemnation: condemned?.get(id),
    join: joining.get(id),
    leave: leaving?.get(id),
  });
  return new Map(ids.map((id) => [id, dossierOf(id)]));
}

async function byInstance<T extends { readonly instanceId: string }>(
  table: TableReader,
  records: Pick<CopiedCollection<T>, 'list'>,
  expected?: readonly string[],
): Promise<Map<string, T>> {
  return new Map((await records.list(table, expected)).map((record) => [record.instanceId, record]));
}
