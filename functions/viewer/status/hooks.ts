/** The instances that wait at a lifecycle hook, and when each hook expires. */
import { timestamp } from '../../../shared/api/presentation.ts';
import type { HookStatus } from '../../../shared/api/viewer.ts';
import type { Hook } from '../../../shared/core/names.ts';
import { hookLifetime } from '../../../shared/spec/hook-lifetime.ts';
import type { LifecycleRecord } from '../../../shared/store/table/lifecycle.ts';
import type { ClusterView } from '../observe.ts';

const HOOK_OF_STATE: Readonly<Record<string, Hook>> = { 'Pending:Wait': 'launch', 'Terminating:Wait': 'terminate' };

/** A worker that is replaced is drained, perhaps for days, before it has a hook. */
function hookStart(lifecycle: LifecycleRecord): number | undefined {
  return (lifecycle.kind === 'leave' ? lifecycle.terminatingSince : undefined) ?? lifecycle.timeline[0]?.at;
}

export function waitingHooks({ spec, groups, lifecycleRecords }: ClusterView): HookStatus[] {
  const lifetime = hookLifetime(spec.timers);
  const starts = new Map(
    lifecycleRecords.map((lifecycle) => [`${lifecycle.kind} ${lifecycle.instanceId}`, hookStart(lifecycle)]),
  );
  return groups
    .flatMap(({ instances }) => instances)
    .flatMap(({ id, group, state }) => {
      const hook = HOOK_OF_STATE[state];
      if (!hook) return [];
      const start = starts.get(`${hook === 'launch' ? 'join' : 'leave'} ${id}`);
      return { instanceId: id, group, hook, expiresAt: start === undefined ? undefined : timestamp(start + lifetime) };
    });
}
