import { isTearingDown } from '../../shared/fleet/plan.ts';
import { CLUSTER, combine, type Plan, type Step, waitForSource } from '../../shared/lane/plan.ts';
import { CONTROL_PLANE_GROUP } from '../../shared/names.ts';
import { isUnknown, type Observed } from '../../shared/observed.ts';
import { isStackComplete } from '../../shared/stack-status.ts';
import { describeMissingGroup } from '../../shared/status.ts';
import type { ReconcileAction } from './actions.ts';
import { assessHealth } from './health.ts';
import { planLeftovers } from './leftovers.ts';
import { markNode } from './marks.ts';
import { clearStandby, planReplacements } from './replace.ts';
import { planResources } from './resources/plan.ts';
import { finishRetreats } from './retreat.ts';
import { describeRollouts } from './rollouts.ts';
import { planServing } from './serving.ts';
import { planShields } from './shield.ts';
import { planShortfalls } from './shortfall.ts';
import { planRegistrations } from './targets.ts';
import { planUncounted } from './uncounted.ts';
import type { World } from './world.ts';

export function planReconcile(world: Observed<World>): Plan<ReconcileAction> {
  if (isUnknown(world)) return waitForSource(CLUSTER, world);
  if (isTearingDown(world)) return combine(world.workers.map(clearStandby));
  const health = assessHealth(world);
  return combine([
    planServing(world),
    ...world.members.map((member) => markNode(world, member)),
    planRegistrations(world),
    health.plan,
    planReplacements(world, health),
    finishRetreats(world),
    describeRollouts(world),
    planShortfalls(world),
    planShields(world),
    planUncounted(world),
    planLeftovers(world),
    requireWorkerGroups(world),
    requireControlPlane(world) ?? planResources(world),
  ]);
}

function requireControlPlane({ spec, init, groups }: World): Step<never> {
  if (init?.state !== 'done' || groups.some(({ role }) => role === 'control-plane')) return undefined;
  return waitForSource(CLUSTER, { unknown: describeMissingGroup(spec.name, CONTROL_PLANE_GROUP) });
}

/** While the stack changes, a group can be in the spec before it exists. */
function requireWorkerGroups({ spec, groups, stackStatus }: World): Step<never> {
  if (isUnknown(stackStatus) || !isStackComplete(stackStatus)) return undefined;
  const missing = spec.groups.filter(
    ({ name, role }) => role === 'worker' && !groups.some((each) => each.name === name),
  );
  return combine(missing.map(({ name }) => waitForSource(name, { unknown: describeMissingGroup(spec.name, name) })));
}
