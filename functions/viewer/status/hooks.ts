import { timestamp } from '../../../shared/api/presentation.ts';
import type { HookStatus } from '../../../shared/api/viewer.ts';
import type { Hook } from '../../../shared/core/names.ts';
import { hookLife } from '../../../shared/spec/hook-lifetime.ts';
import type { JourneyRecord } from '../../../shared/store/table/lifecycle.ts';
import type { ClusterView } from '../observe.ts';

const HOOK_OF_STATE: Readonly<Record<string, Hook>> = { 'Pending:Wait': 'launch', 'Terminating:Wait': 'terminate' };

/** A worker that is replaced is drained, perhaps for days, before it has a hook. */
function hookStart(journey: JourneyRecord): number | undefined {
  return (journey.kind === 'leave' ? journey.terminatingSince : undefined) ?? journey.timeline[0]?.at;
}

export function waitingHooks({ spec, groups, journeys }: ClusterView): HookStatus[] {
  const lifetime = hookLife(spec.timers);
  const starts = new Map(journeys.map((journey) => [`${journey.kind} ${journey.instanceId}`, hookStart(journey)]));
  return groups
    .flatMap(({ instances }) => instances)
    .flatMap(({ id, group, state }) => {
      const hook = HOOK_OF_STATE[state];
      if (!hook) return [];
      const start = starts.get(`${hook === 'launch' ? 'join' : 'leave'} ${id}`);
      return { instanceId: id, group, hook, expiresAt: start === undefined ? undefined : timestamp(start + lifetime) };
    });
}
