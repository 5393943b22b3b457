/** Whose pods a pass reads. A node's pods are hundreds of kilobytes, so it reads only those that it could act on. */
import { MINUTE } from '../../../shared/core/clock.ts';
import { lacksNoExecute } from '../nodes/labels-and-taints.ts';
import type { GroupMember, World } from '../state/world.ts';
import { isVoluntary } from './causes.ts';
import { assessHealth } from './health.ts';
import { beginsDrain, inTurn, planReplacements } from './plan.ts';

export const TAINTED_AT_ONCE = 100;

/**
 * The unread workers that the plan would choose if their pods held nothing. For each worker of a group that has been
 * `passedOver` in this pass, one more is read in advance, so that many held workers take few rounds.
 */
export function nextToRead(world: World, passedOver: ReadonlyMap<string, number>): GroupMember[] {
  const health = assessHealth(world);
  const unread = inTurn(world, health)
    .filter(({ worker, cause }) => !worker.pods && !worker.drainRequest && isVoluntary(cause))
    .map(({ worker }) => worker);
  if (unread.length === 0) return [];
  const workers = world.workers.map((each) => (each.pods ? each : { ...each, pods: [] }));
  const { actions } = planReplacements({ ...world, workers }, health);
  const drained = new Set(actions.filter(beginsDrain).map(({ subject }) => subject));
  const recorded = new Set(actions.filter(({ kind }) => kind === 'record-replacement').map(({ subject }) => subject));
  return [...Map.groupBy(unread, ({ group }) => group.name)].flatMap(([name, own]) => {
    const chosen = new Set(own.filter(({ id, replacement }) => (replacement ? drained : recorded).has(id)));
    const later = own.filter((each) => !chosen.has(each) && !each.replacement);
    return chosen.size > 0 ? [...chosen, ...later.slice(0, passedOver.get(name) ?? 0)] : [];
  });
}

/** Some of the nodes that lack a NoExecute taint. Those that cannot take it stay, so each minute has other nodes. */
export function nextToTaint({ members, now }: World): GroupMember[] {
  const lacking = members.filter(lacksNoExecute);
  const start = (Math.floor(now / MINUTE) % Math.ceil(lacking.length / TAINTED_AT_ONCE)) * TAINTED_AT_ONCE;
  return lacking.slice(start, start + TAINTED_AT_ONCE);
}
