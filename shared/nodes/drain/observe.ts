import type { Kubernetes, Node, Pod } from '../../clients/kubernetes/types.ts';
import type { Pass } from '../../controller/lane.ts';
import { CONTROL_PLANE_GROUP, GROUP_LABEL, type Role } from '../../core/names.ts';
import { isUnknown, knownOrNone, type Observed, observe } from '../../core/observed.ts';
import { leaves, outcomes } from '../../store/table/lifecycle.ts';
import { refusals } from '../../store/table/refusals.ts';
import type { Condemnation } from '../../store/table/requests.ts';
import type { FleetClients } from '../state/clients.ts';
import { type Fleet, indexBy, instancesOf, isNodeOf, isTerminated, observeApi } from '../state/cluster-state.ts';
import { isTerminating } from '../state/lifecycle-state.ts';
import { CHANGES_ANNOTATION } from './cordon.ts';
import { observeSurges } from './pods/surge.ts';
import { readVolumesInUse } from './volumes.ts';
import type { Departure, Departures } from './world.ts';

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
