/** Reads the pods and the machines of the workers that the pass could act on, going on past those that are held. */
import { isUnknown, knownOrNone, observe } from '../../shared/core/observed.ts';
import { isUndisruptable } from '../../shared/nodes/drain/pods/pods.ts';
import { rolloutOf } from '../../shared/nodes/rollout/stage.ts';
import { indexBy, observeApi } from '../../shared/nodes/state/cluster-state.ts';
import type { Context } from './clients.ts';
import { canTakeNoExecute } from './nodes/labels-and-taints.ts';
import { nextToRead, nextToTaint, TAINTED_AT_ONCE } from './replacement/next-to-read.ts';
import { dueForRollout } from './replacement/rollouts.ts';
import type { GroupMember, World } from './state/world.ts';

type Facts = Omit<World, 'members' | 'workers' | 'rollouts' | 'due'>;

export async function observeChosen(context: Context, facts: Facts, members: readonly GroupMember[]): Promise<World> {
  let world = worldOf(facts, members);
  const toTaint = nextToTaint(world);
  if (toTaint.length > 0) world = worldOf(facts, await withPods(context, world, toTaint));
  const asked = new Set<string>();
  for (;;) {
    // Their taints take them out of the rollout, and the next pass follows at once.
    const toBeTainted = world.members.filter((each) => asked.has(each.id) && canTakeNoExecute(each));
    const chosen = toBeTainted.length >= TAINTED_AT_ONCE ? [] : nextToRead(world, passedOver(world, asked));
    if (chosen.length === 0) return { ...world, now: context.clock.now() };
    for (const { id } of chosen) asked.add(id);
    // No replacement begins on a sample's word.
    const sampled = chosen.filter(({ sample }) => sample);
    const read = sampled.length > 0 ? withMachines(context, world.members, sampled) : withPods(context, world, chosen);
    world = worldOf(facts, await read);
  }
}

function worldOf(facts: Facts, members: readonly GroupMember[]): World {
  const workers = members.filter(({ instance }) => instance.role === 'worker');
  const rollouts = new Map(facts.groups.map(({ name }) => [name, rolloutOf(facts, name, members)]));
  const due = dueForRollout({ ...facts, members, workers, rollouts });
  // A node that is about to get its taint may then be current, so it is not replaced yet.
  for (const { id } of members.filter(canTakeNoExecute)) due.delete(id);
  return { ...facts, members, workers, rollouts, due };
}

/** How many workers of each group were read for nothing. */
function passedOver({ workers, rollouts }: World, asked: ReadonlySet<string>): Map<string, number> {
  const isPassedOver = (worker: GroupMember): boolean =>
    worker.pods
      ? knownOrNone(worker.pods).some(isUndisruptable) || canTakeNoExecute(worker)
      : !rollouts.get(worker.group.name)?.outdated.has(worker.id);
  const passed = workers.filter((each) => asked.has(each.id) && !each.replacement && isPassedOver(each));
  return new Map([...Map.groupBy(passed, ({ group }) => group.name)].map(([name, own]) => [name, own.length]));
}

async function withPods({ kubernetes }: Context, world: World, wanted: readonly GroupMember[]): Promise<GroupMember[]> {
  const ids = new Set(wanted.map(({ id }) => id));
  const pods = await observeApi(world, () => kubernetes(world.spec.apiHost).podsOn([...ids]));
  // After one failure, the API is not asked about the others.
  if (isUnknown(pods)) return world.members.map((each) => ({ ...each, pods: each.pods ?? pods }));
  const podsOn = Map.groupBy(pods, (pod) => pod.node);
  return world.members.map((each) => (ids.has(each.id) ? { ...each, pods: podsOn.get(each.id) ?? [] } : each));
}

export async function withMachines(
  { ec2 }: Context,
  members: readonly GroupMember[],
  wanted: readonly GroupMember[],
): Promise<GroupMember[]> {
  const ids = new Set(wanted.map(({ id }) => id));
  const machines = await observe('EC2', () => ec2.machines([...ids]));
  const machineOf = indexBy(machines, ({ id }) => id);
  // After one failure, EC2 is not asked about the others.
  const isAnswered = ({ id, sample }: GroupMember): boolean => ids.has(id) || (isUnknown(machines) && !!sample);
  return members.map((each) => (isAnswered(each) ? { ...each, machine: machineOf(each.id), sample: undefined } : each));
}
