/** The pods and volumes that hold up a voluntary replacement. */
import { EMPTY_PLAN, type Step, waitFor, waitForSource } from '../../../shared/controller/plan.ts';
import { fullName } from '../../../shared/core/names.ts';
import { isUnknown } from '../../../shared/core/observed.ts';
import { isUndisruptable } from '../../../shared/nodes/drain/pods/pods.ts';
import type { GroupMember } from '../state/world.ts';
import { isStaying } from './allowance.ts';
import { type Cause, isVoluntary } from './causes.ts';

/** Pods that have not been read hold it too. They are read when its turn comes. */
export function heldByPods({ id, pods }: GroupMember, cause: Cause): Step<never> {
  if (!isVoluntary(cause)) return undefined;
  if (!pods) return EMPTY_PLAN;
  if (isUnknown(pods)) return waitForSource(id, pods);
  const pod = pods.find(isUndisruptable);
  return pod && waitFor(id, 'replacement-held', `${cause.reason}, but pod ${fullName(pod)} must not be disrupted`);
}

/** The workers of every group that can take another's pods. A pass removes each one whose drain it plans. */
export interface Destinations {
  hasOneFor(worker: GroupMember): boolean;
  remove(worker: GroupMember): void;
}

export function destinationsAmong(workers: readonly GroupMember[]): Destinations {
  const taintsOf = ({ node }: GroupMember): string[] =>
    node?.taints.flatMap(({ key, effect }) => (effect === 'PreferNoSchedule' ? [] : key)) ?? [];
  const kindOf = (worker: GroupMember): string => [worker.instance.zone, ...taintsOf(worker)].join();
  const open = workers.filter((each) => isStaying(each) && each.node?.isReady && !each.node.isCordoned);
  // Workers with the same zone and taints are alike, so a search tries only one of each kind.
  const kinds = new Map([...Map.groupBy(open, kindOf)].map(([kind, alike]) => [kind, new Set(alike)]));
  return {
    hasOneFor(worker) {
      const suits = (other: GroupMember): boolean =>
        other.instance.zone === worker.instance.zone &&
        taintsOf(other).every((key) => worker.node?.taints.some((own) => own.key === key));
      return [...kinds.values()].some(([first, second]) => {
        const other = first === worker ? second : first;
        return other !== undefined && suits(other);
      });
    },
    remove: (worker) => void kinds.get(kindOf(worker))?.delete(worker),
  };
}

export function hasVolumes({ node }: GroupMember): boolean {
  return (node?.volumes.length ?? 0) > 0;
}

/** A volume cannot leave its zone. */
export function heldByVolumes(destinations: Destinations, worker: GroupMember, cause: Cause): Step<never> {
  if (!isVoluntary(cause) || !hasVolumes(worker) || destinations.hasOneFor(worker)) return undefined;
  const obstacle = `it has volumes and ${worker.instance.zone} has no other Ready node that its pods could use`;
  return waitFor(worker.id, 'replacement-held', `${cause.reason}, but ${obstacle}: add one`);
}
