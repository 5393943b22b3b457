/** When a drain may force pods, by the rules in docs/how-it-works/drain.md and workers.md, from what really happened. */
import { HOUR, MINUTE } from '../../../../shared/core/clock.ts';
import { groupNamed } from '../../../../shared/spec/spec.ts';
import type { Pause } from '../../../../shared/store/table/pauses.ts';
import type { ReplaceRequest } from '../../../../shared/store/table/requests.ts';
import { cluster, stateOf } from '../../world/actual-state.ts';
import type { World } from '../../world/world.ts';
import { MAX_PASS, MAX_STALENESS } from '../tolerances.ts';
import { watchUnhealthy } from './replacements.ts';

const NEVER = Number.POSITIVE_INFINITY;
const SPOT_WARNING = 2 * MINUTE;

export interface Deadlines {
  /** Its drain was recently requested, with any deadline. */
  isBeingReplaced(id: string): boolean;
  timeLeft(id: string): number;
  /** A pause postpones deletions until the machine is about to terminate anyway. */
  timeLeftToDelete(id: string): number;
  /** How long before the deadline a pod that is held may go. */
  leadTimeFor(id: string, gracePeriod: number): number;
}

export function trackDeadlines(world: World, inStateSince: (id: string) => number): Deadlines {
  const { clock, cloud, storage } = world;
  const wasUnhealthy = watchUnhealthy(world);
  const wasNotReadyAt = watchReadiness(world);
  const namedWhileNotReady = new Set<string>();
  const askedAt = new Map<string, number>();
  const forcibleSince = new Map<string, number>();
  const terminatingSince = new Map<string, number>();
  const reclaimAt = new Map<string, number>();
  const retireAt = new Map<string, number>();
  const groupOf = (id: string): string => world.hosts.all.get(id)?.group ?? '';
  const timeoutOf = (id: string): number => groupNamed(world.spec, groupOf(id))?.drainTimeout ?? 0;
  const keepEarliest = (times: Map<string, number>, id: string, time: number) =>
    times.set(id, Math.min(times.get(id) ?? NEVER, time));

  function readNotices(): void {
    for (const { event } of cloud.events.history()) {
      const { 'detail-type': type, detail, time, resources } = event;
      if (type.startsWith('EC2 Spot'))
        keepEarliest(reclaimAt, String(detail['instance-id']), Date.parse(time) + SPOT_WARNING);
      if (type === 'AWS Health Event') keepEarliest(retireAt, resources[0] ?? '', Date.parse(String(detail.startTime)));
    }
  }

  function isForced(id: string): boolean {
    return (
      groupNamed(world.spec, groupOf(id))?.forceReplacement === true ||
      !cloud.autoScaling.group(groupOf(id))?.maxSize ||
      namedWhileNotReady.has(id) ||
      reclaimAt.has(id) ||
      (retireAt.get(id) ?? NEVER) - clock.now() <= world.spec.timers.joinDeadline + timeoutOf(id) ||
      wasUnhealthy(id)
    );
  }

  function look(): void {
    for (const { instanceId, at } of storage.records<ReplaceRequest>('replace#worker')) {
      if (wasNotReadyAt(instanceId, at)) namedWhileNotReady.add(instanceId);
    }
    const asked = storage.records<{ instanceId: string }>('condemnation').map(({ instanceId }) => instanceId);
    if (asked.some((id) => !forcibleSince.has(id))) readNotices();
    for (const id of asked) {
      askedAt.set(id, clock.now());
      if (!forcibleSince.has(id) && isForced(id)) forcibleSince.set(id, clock.now());
    }
  }

  function timeLeft(id: string): number {
    look();
    readNotices();
    if (stateOf(world, id)?.startsWith('Terminating')) keepEarliest(terminatingSince, id, inStateSince(id));
    const start = Math.min(terminatingSince.get(id) ?? NEVER, forcibleSince.get(id) ?? NEVER);
    return Math.min(start + timeoutOf(id), reclaimAt.get(id) ?? NEVER) - clock.now();
  }

  // No drain begins without a write to the table, and none is cancelled without one.
  world.wire.onWrite(({ name }) => name === 'table.write' && look());
  return {
    timeLeft,
    leadTimeFor(id, gracePeriod) {
      // An outage lengthens the drain of a node that could stay, which may then hold the grace period.
      const mayHoldIt = gracePeriod <= timeoutOf(id) || forcibleSince.has(id);
      return mayHoldIt || reclaimAt.has(id) ? gracePeriod : timeoutOf(id) / 2;
    },
    isBeingReplaced(id) {
      look();
      return clock.now() - (askedAt.get(id) ?? -NEVER) < MAX_PASS;
    },
    timeLeftToDelete(id) {
      const left = timeLeft(id);
      const isPaused = storage
        .records<Pause>('pause')
        .some(({ group = groupOf(id), at }) => group === groupOf(id) && clock.now() - at > MAX_STALENESS);
      const hookLifetime = Math.min(48 * HOUR, 100 * world.spec.timers.hookTimeout) - 5 * MINUTE;
      const end = Math.min((terminatingSince.get(id) ?? NEVER) + hookLifetime, reclaimAt.get(id) ?? NEVER);
      return isPaused ? end - clock.now() : left;
    },
  };
}

function watchReadiness(world: World): (id: string, at: number) => boolean {
  const changes = new Map<string, { at: number; isReady: boolean }[]>();
  world.network.listen((change, id = '') => {
    const node = change === 'nodes' && cluster(world)?.store.nodes.get(id);
    const before = changes.get(id) ?? [];
    if (!node || node.isReady === before.at(-1)?.isReady) return;
    changes.set(id, [...before, { at: world.clock.now(), isReady: node.isReady }]);
  });
  return (id, at) => changes.get(id)?.findLast((change) => change.at <= at)?.isReady !== true;
}
