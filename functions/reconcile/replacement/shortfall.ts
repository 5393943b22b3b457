/**
 * A group that does not launch a successor. AWS does not say whether instances on Standby count towards a group's
 * maximum, so when that could be the cause, the maximum is raised by their number until the group has launched.
 */
import type { Group } from '../../../shared/clients/aws/auto-scaling.ts';
import { act, combine, dueAt, type Plan, type Step } from '../../../shared/controller/plan.ts';
import { MINUTE } from '../../../shared/core/clock.ts';
import { isOnStandby, isTerminating } from '../../../shared/nodes/state/lifecycle-state.ts';
import { groupNamed } from '../../../shared/spec/spec.ts';
import type { Shortfall } from '../../../shared/store/table/replacements.ts';
import type { ReconcileAction } from '../actions.ts';
import type { World } from '../state/world.ts';

const LAUNCHES_WITHIN = MINUTE;

export function planShortfalls(world: World): Plan<ReconcileAction> {
  const { groups, workers, shortfalls, spec } = world;
  const replacing = new Set(workers.flatMap(({ group, replacement }) => (replacement?.isSurge ? group.name : [])));
  const removed = shortfalls.filter(({ group }) => !groupNamed(spec, group) && !replacing.has(group));
  return combine<ReconcileAction>([
    ...groups.map((group) => planShortfall(world, group, replacing.has(group.name))),
    ...removed.map(({ group }) => act({ kind: 'end-shortfall', subject: group })),
  ]);
}

export function isLaunchOverdue(world: World, group: Group): boolean {
  const shortfall = shortfallOf(world, group);
  return shortfall !== undefined && world.now >= shortfall.since + LAUNCHES_WITHIN;
}

function planShortfall(world: World, group: Group, isReplacing: boolean): Step<ReconcileAction> {
  const { name: subject, instances, desired, maxSize } = group;
  const shortfall = shortfallOf(world, group);
  const maximum = maximumBefore(world, group, shortfall);
  // An autoscaler may have taken up the raised maximum.
  const wanted = Math.min(desired, maximum ?? maxSize);
  const staying = instances.filter((instance) => !isTerminating(instance));
  const onStandby = staying.filter(isOnStandby).length;
  if (!isReplacing || staying.length - onStandby >= wanted) {
    const restore = maximum === undefined ? undefined : { group, maximum };
    return shortfall && act({ kind: 'end-shortfall', subject, restore });
  }
  if (!shortfall) return act({ kind: 'record-shortfall', subject, shortfall: { group: subject, since: world.now } });
  if (!isLaunchOverdue(world, group)) return dueAt(shortfall.since + LAUNCHES_WITHIN);
  const raised = { from: maximum ?? maxSize, to: wanted + onStandby };
  if (raised.to <= maxSize) return undefined;
  return act({ kind: 'raise-maximum', subject, group, shortfall: { ...shortfall, raised } });
}

/** Undefined unless Muster has raised it, and neither a deploy nor a person has set another since. */
function maximumBefore({ spec }: World, { name, maxSize }: Group, shortfall?: Shortfall): number | undefined {
  if (!shortfall?.raised) return undefined;
  const { from, to } = shortfall.raised;
  const isDeployed = maxSize > from && maxSize === groupNamed(spec, name)?.maxSize;
  return maxSize >= from && maxSize <= to && !isDeployed ? from : undefined;
}

function shortfallOf({ shortfalls }: World, { name }: Group): Shortfall | undefined {
  return shortfalls.find(({ group }) => group === name);
}
