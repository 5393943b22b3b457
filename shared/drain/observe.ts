import type { Instance } from '../clients/auto-scaling.ts';
import type { Machine } from '../clients/ec2.ts';
import type { Budget, Kubernetes, Node, Pod } from '../clients/kubernetes.ts';
import type { FleetClients } from '../fleet/clients.ts';
import { type Fleet, indexBy, instancesOf, isNodeOf, isTerminated, isTerminating, observeApi } from '../fleet/fleet.ts';
import type { Pass } from '../lane/lane.ts';
import { CONTROL_PLANE_GROUP, GROUP_LABEL, type Role } from '../names.ts';
import { isUnknown, knownOrNone, type Observed, observe } from '../observed.ts';
import { type LeaveRecord, leaves, outcomes } from '../store/table/lifecycle.ts';
import { type RefusalRecord, refusals } from '../store/table/refusals.ts';
import type { Condemnation } from '../store/table/requests.ts';
import { CHANGES_ANNOTATION } from './cordon.ts';
import { observeSurges, type Surge } from './surge.ts';
import { readVolumesInUse } from './volumes.ts';

/** One instance that is on its way out, or may be, with all that its next step depends on. */
export interface Departure {
  readonly id: string;
  readonly group: string;
  readonly record?: LeaveRecord;
  readonly condemnation?: Condemnation;
  /** Its departure was closed before. */
  readonly hasLeft: boolean;
  /** Absent when no group lists it. */
  readonly instance?: Instance;
  readonly machine: Observed<Machine | undefined>;
  /** Its own Node: never a namesake. */
  readonly node: Observed<Node | undefined>;
  /** Read while it is being drained or reopened, and once its machine is terminated. */
  readonly pods: Observed<readonly Pod[]>;
}

export interface Departures {
  readonly role: Role;
  readonly departures: readonly Departure[];
  readonly budgets: Observed<readonly Budget[]>;
  /** Like the surges, by pod UID. */
  readonly refusals: ReadonlyMap<string, RefusalRecord>;
  readonly surges: ReadonlyMap<string, Observed<Surge>>;
  /** By the pods that stay on drained nodes. */
  readonly volumesInUse: Observed<readonly string[]>;
}

export type LeaveWorld = Fleet & Departures;

export interface DepartureSources {
  readonly role: Role;
  readonly fleet: Fleet;
  readonly kubernetes: Kubernetes;
  readonly nodes: Observed<readonly Node[]>;
  /** Instances that the lane has its own reasons to ask EC2 about. */
  readonly suspects?: readonly string[];
  readonly condemned?: readonly Condemnation[];
}

export function observeDepartures(
  context: Pass & FleetClients,
  sources: DepartureSources,
): Promise<Observed<Departures>> {
  return observe('The table', () => readDepartures(context, sources));
}

async function readDepartures({ table, ec2 }: Pass & FleetClients, sources: DepartureSources): Promise<Departures> {
  const { role, fleet, kubernetes, nodes, suspects = [], condemned = [] } = sources;
  const instances = new Map(instancesOf(fleet, role).map((instance) => [instance.id, instance]));
  const records = new Map((await leaves(role).list(table)).map((record) => [record.instanceId, record]));
  const own = knownOrNone(nodes).filter((node) => roleOf(node) === role);
  const abandoned = own.filter(({ name, annotations }) => CHANGES_ANNOTATION in annotations && !records.has(name));
  const ids = [
    ...new Set([
      ...records.keys(),
      ...[...instances.values()].filter(isTerminating).map(({ id }) => id),
      ...[...own.filter(({ name }) => !instances.has(name)), ...abandoned].map(({ name }) => name),
      ...condemned.map(({ instanceId }) => instanceId),
      ...suspects,
    ]),
  ].sort();

  const draining = [...records.values()].filter(({ drain, isReleased }) => drain && !isReleased);
  const watched = [...draining.map(({ instanceId }) => instanceId), ...abandoned.map(({ name }) => name)];
  const podsOn = async (names: string[]): Promise<Observed<Pod[]>> =>
    names.length > 0 ? observeApi(fleet, () => kubernetes.podsOn(names)) : [];
  const [left, machines, pods, budgets, refused] = await Promise.all([
    outcomes('leave').getMany(
      table,
      ids.filter((id) => !records.has(id)),
    ),
    observe('EC2', () => ec2.machines(ids)),
    podsOn(watched),
    draining.length > 0 ? observeApi(fleet, () => kubernetes.budgets()) : [],
    draining.length > 0 ? refusals.list(table) : [],
  ]);

  const machineOf = indexBy(machines, (machine) => machine.id);
  const dead = own.filter(({ name }) => isTerminated(machineOf(name)) && !watched.includes(name));
  const detaching = own.filter(({ name, volumes }) => volumes.length > 0 && records.get(name)?.isDrained);
  const staying = knownOrNone(pods).filter((pod) => detaching.some(({ name }) => name === pod.node));
  const [stranded, surges, volumesInUse] = await Promise.all([
    podsOn(dead.map(({ name }) => name)),
    observeSurges(kubernetes, knownOrNone(pods)),
    observe('The Kubernetes API', () => readVolumesInUse(kubernetes, staying)),
  ]);

  const nodeNamed = indexBy(nodes, (node) => node.name);
  const podsByNode = Map.groupBy([...knownOrNone(pods), ...knownOrNone(stranded)], (pod) => pod.node);
  const departures = ids.map((id): Departure => {
    const instance = instances.get(id);
    const named = nodeNamed(id);
    const node = named === undefined || isUnknown(named) || isNodeOf(named, instance ?? { id }) ? named : undefined;
    const labelled = node === undefined || isUnknown(node) ? undefined : node.labels[GROUP_LABEL];
    const condemnation = condemned.find(({ instanceId }) => instanceId === id);
    const source = watched.includes(id) ? pods : stranded;
    return {
      id,
      group: instance?.group ?? condemnation?.group ?? labelled ?? CONTROL_PLANE_GROUP,
      record: records.get(id),
      condemnation,
      hasLeft: left.some((outcome) => outcome.instanceId === id),
      instance,
      machine: machineOf(id),
      node,
      pods: isUnknown(source) ? source : (podsByNode.get(id) ?? []),
    };
  });
  const byPod = new Map(refused.map((refusal) => [refusal.podUid, refusal] as const));
  return { role, departures, budgets, refusals: byPod, surges, volumesInUse };
}

/** Undefined for a Node that is not Muster's. */
function roleOf(node: Node): Role | undefined {
  const group = node.labels[GROUP_LABEL];
  if (group === undefined || !isNodeOf(node, { id: node.name })) return undefined;
  return group === CONTROL_PLANE_GROUP ? 'control-plane' : 'worker';
}
