import type { Sample } from '../controller/metrics/metrics.ts';
import type { Action } from '../controller/plan.ts';
import { SECOND } from '../core/clock.ts';
import type { LeaveAction } from './drain/actions.ts';
import type { JoinAction } from './join/actions.ts';

const ABANDONED: Sample = { name: 'AbandonedLaunches', value: 1 };

/** The metrics of a join or a termination. Only the action that closes a record has any, so each counts once. */
export function lifecycleSamples(succeeded: Action, now: number): Sample[] {
  const action = succeeded as JoinAction | LeaveAction;
  switch (action.kind) {
    case 'continue-launch':
      return [{ name: 'JoinTime', value: (now - (action.record.timeline[0]?.at ?? now)) / SECOND }];
    case 'abandon-launch':
      return [ABANDONED];
    case 'close-join':
      return action.record.failure ? [ABANDONED] : [];
    case 'close-leave': {
      const { drain, drainedAt, forced = [] } = action.record;
      const samples: Sample[] = forced.length > 0 ? [{ name: 'ForcedPods', value: forced.length }] : [];
      if (drain && drainedAt) samples.push({ name: 'DrainTime', value: (drainedAt - drain.startedAt) / SECOND });
      return samples;
    }
    default:
      return [];
  }
}
