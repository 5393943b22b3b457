/** An SSM agent that cannot register at boot hibernates for five minutes, and after a second failure for ten more. */
import type { Step } from '../../controller/plan.ts';
import { MINUTE } from '../../core/clock.ts';
import { joinDeadlineOf } from '../../spec/nodes.ts';
import { type JoinRecord, withTimeline } from '../../store/table/lifecycle.ts';
import { saveRecord } from '../state/plan.ts';
import type { JoinAction } from './actions.ts';
import type { Join, JoinWorld } from './world.ts';

/** Longer than a boot. */
const LATE_AFTER = 3 * MINUTE;

export const WHY_AGENTS_ARE_LATE =
  'the image lacks it, or it could not reach Systems Manager at boot and is hibernating';

/** Hibernation does not count against the join: the deadline starts again, once, when the agent registers. */
export function allowForLateAgent(world: JoinWorld, { isAgentOnline }: Join, record: JoinRecord): Step<JoinAction> {
  const { now, spec } = world;
  const { attempt, lateAgent, deadline = now } = record;
  if (attempt.commandId || attempt.recipient) return undefined;
  const allowed = joinDeadlineOf(spec, record.group);
  if (!lateAgent && isAgentOnline === false && now >= deadline - allowed + LATE_AFTER) {
    return saveRecord({ ...record, lateAgent: 'offline' });
  }
  if (lateAgent !== 'offline' || isAgentOnline !== true) return undefined;
  const text = 'its SSM agent registered late, so its deadline starts again';
  return saveRecord(withTimeline({ ...record, lateAgent: 'registered', deadline: now + allowed }, now, text));
}
