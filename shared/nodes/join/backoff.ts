/** While a group's joins keep failing, the next instance waits longer and longer for its turn. */
import type { Node } from '../../clients/kubernetes/types.ts';
import { type Step, waitFor } from '../../controller/plan.ts';
import { HOUR, MINUTE, SECOND } from '../../core/clock.ts';
import { isServing } from '../../store/table/cluster.ts';
import type { Failure, JoinRecord } from '../../store/table/lifecycle.ts';
import type { RolloutFacts } from '../rollout/observe.ts';
import type { ClusterState } from '../state/cluster-state.ts';
import type { JoinWorld } from './world.ts';

const TRIES_BEFORE_BACKOFF = 3;
const FIRST_BACKOFF = 15 * SECOND;
const MAX_BACKOFF = 5 * MINUTE;
/** A control-plane join writes two of a secret's 100 versions a day. This keeps a third for after the fix. */
const MAX_CONTROL_PLANE_BACKOFF = HOUR;

/** Each group's latest failure, unless a node has joined since or a person has asked for a retry. */
export function unresolvedFailures(
  { groups, init }: ClusterState,
  { failures, rolls }: RolloutFacts,
  joined: readonly Node[],
): Failure[] {
  const { startedAt = 0, restored } = init?.recovery ?? {};
  return groups.flatMap(({ name, instances }) => {
    const latest = failures.find(({ group }) => group === name);
    const { at = 0, retriedAt = 0 } = rolls.find(({ group }) => group === name) ?? {};
    if (!latest || latest.at <= Math.max(at, retriedAt, restored?.at ?? startedAt)) return [];
    const serving = new Set(instances.flatMap(({ id, state }) => (state === 'InService' ? id : [])));
    const { launchedAt = latest.at } = latest;
    const hasWorked = joined.some((node) => serving.has(node.name) && node.createdAt > launchedAt);
    return hasWorked ? [] : latest;
  });
}

/** A failure of the candidate revision does not delay a machine that gets the stable one. */
function relevantFailure({ unresolvedFailures }: JoinWorld, { group, isStable }: JoinRecord): Failure | undefined {
  return unresolvedFailures.find((each) => each.group === group && (each.isStable || !isStable));
}

export function failuresInARow(world: JoinWorld, record: JoinRecord): number | undefined {
  const latest = relevantFailure(world, record);
  return latest && (latest.inARow ?? 1);
}

export function awaitBackoff(world: JoinWorld, record: JoinRecord): Step<never> {
  const { instanceId, group, role } = record;
  const { at = 0, inARow = 0, reason } = relevantFailure(world, record) ?? {};
  const longest = role === 'control-plane' && isServing(world.init) ? MAX_CONTROL_PLANE_BACKOFF : MAX_BACKOFF;
  const end = at + Math.min(FIRST_BACKOFF * 2 ** (inARow - TRIES_BEFORE_BACKOFF), longest);
  if (inARow < TRIES_BEFORE_BACKOFF || world.now >= end) return undefined;
  const detail = `${inARow} joins in a row have failed ("muster roll ${group} --retry" ends this wait), the last because ${reason}`;
  return waitFor(instanceId, 'join-backoff', detail, end);
}
