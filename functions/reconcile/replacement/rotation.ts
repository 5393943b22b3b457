/** Tells the control-plane lane, which reads no worker, when every worker has a rotation's step. */
import type { Node } from '../../../shared/clients/kubernetes/types.ts';
import { act, combine, type Step, waitFor } from '../../../shared/controller/plan.ts';
import { CREDENTIALS_LABEL } from '../../../shared/core/names.ts';
import { ROTATION } from '../../../shared/core/rotation-steps.ts';
import { isBehindRotation, isRotating } from '../../../shared/nodes/rollout/credentials.ts';
import { isLaunching, isOnStandby, isTerminating } from '../../../shared/nodes/state/lifecycle-state.ts';
import { joinDeadlineOf } from '../../../shared/spec/nodes.ts';
import type { ReconcileAction } from '../actions.ts';
import type { GroupMember, World } from '../state/world.ts';

export function reportWorkerGeneration(world: World): Step<ReconcileAction> {
  const { init, apiError, workers, otherNodes, workerGeneration } = world;
  const { credentials } = init ?? {};
  if (!credentials?.rotation || !isRotating(credentials, 'worker') || apiError) return undefined;
  const { generation, rotation } = credentials;
  const strays = otherNodes.filter((node) => !hasGone(world, node) && isBehindRotation(credentials, 'worker', node));
  const isBehind = (worker: GroupMember): boolean =>
    worker.node ? isBehindRotation(credentials, 'worker', worker.node) : mayJoinBehind(world, worker, rotation.since);
  const isDone = strays.length === 0 && !workers.some(isBehind);
  // The others have a wait already: their rollout's, their drain's or their repair's.
  const onStandby = workers.find(
    ({ instance, node, replacement, request }) => isOnStandby(instance) && !node && !replacement && !request,
  );
  // The step may wait for something else for days, so the report is taken back if another such Node turns up.
  const report = act({ kind: 'record-worker-generation', subject: ROTATION, generation: isDone ? generation : 0 });
  return combine([
    isDone === (workerGeneration === generation) ? undefined : report,
    ...strays.map(({ name }) => awaitStray(name, generation)),
    onStandby && awaitStandby(onStandby),
  ]);
}

/** One that is NotReady for a moment may only be rebooting. */
function hasGone({ now, spec }: World, { isDeleting, isReady, conditionSince }: Node): boolean {
  return !!isDeleting || (!isReady && now >= conditionSince + spec.timers.unhealthyAfter);
}

/** A cluster that scales always has some launch without a Node, so only those that began before the step count. */
function mayJoinBehind({ now, spec }: World, { instance }: GroupMember, since: number): boolean {
  return isLaunching(instance) ? now < since + joinDeadlineOf(spec, instance.group) : !isTerminating(instance);
}

function awaitStray(name: string, generation: number): Step<never> {
  const remedy = `remove it, or join it again yourself and label it ${CREDENTIALS_LABEL}=${generation}`;
  return waitFor(name, 'rotation-blocked', `Node ${name} is in no group, so no rollout replaces it: ${remedy}`);
}

function awaitStandby({ id }: GroupMember): Step<never> {
  const detail = `${id} is on Standby without a Node, so no rollout replaces it: run "muster replace ${id}"`;
  return waitFor(ROTATION, 'rotation-blocked', detail);
}
