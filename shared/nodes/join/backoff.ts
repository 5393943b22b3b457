/** While a group's joins keep failing, the next instance waits longer and longer for its turn. */
import type { Node } from '../../clients/kubernetes/types.ts';
import { type Step, waitFor } from '../../controller/plan.ts';
import { HOUR, MINUTE, SECOND } from '../../core/clock.ts';
import { isServing } from '../../store/table/cluster.ts';
import type { Failure, JoinRecord } from '../../store/table/lifecycle.ts';
import type { RolloutFacts } from '../rollout/observe.ts';
import type { ClusterState } from '../state/cluster-state.ts';
import type { JoinWorld } from './world.ts';

const FREE_TRIES = 3;
const FIRST_BACKOFF = 15 * SECOND;
const MAX_BACKOFF = 5 * MINUTE;
/** A control plane's join writes two secret versions, of 100 a day. This leaves a third for when the cause is mended. */
const MAX_CONTROL_PLANE_BACKOFF = HOUR;

/** Of each group, the latest failure, unless a node has joined since or a person has asked for another try. */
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
    const hasWorked = joined.some(
      (node) => serving.has(node.name) && node.createdAt > (latest.launchedAt ?? latest.at),
    );
    return hasWorked ? [] : latest;
  });
}

/** What failed with the candidate says nothing of a machine that gets the stable revision. */
function standingFailure({ unresolvedFailures }: JoinWorld, { group, isStable }: JoinRecord): Failure | undefined {
  return unresolvedFailures.find((each) => each.group === group && (each.isStable || !isStable));
}

export function failuresInARow(world: JoinWorld, record: JoinRecord): number | undefined {
  const latest = standingFailure(world, record);
  return latest && (latest.inARow ?? 1);
}

export function awaitBackoff(world: JoinWorld, record: JoinRecord): Step<never> {
  const { instanceId, group, role } = record;
  const { at = 0, inARow = 0, reason } = standingFailure(world, record) ?? {};
  const longest = role === 'control-plane' && isServing(world.init) ? MAX_CONTROL_PLANE_BACKOFF : MAX_BACKOFF;
  const end = at + Math.min(FIRST_BACKOFF * 2 ** (inARow - FREE_TRIES), longest);
  if (inARow < FREE_TRIES || world.now >= end) return undefined;
  const detail = `${inARow} joins in a row have failed ("muster roll ${group} --retry" ends this wait), the last because ${reason}`;
  return waitFor(instanceId, 'join-backoff', detail, end);
}
