/** Starts a stopped machine, or reboots a hung one, before it is replaced: its disk may hold the newest data. */
import type { Instance } from '../../../shared/clients/aws/auto-scaling.ts';
import { act, combine, type Plan, type Step, waitFor } from '../../../shared/controller/plan.ts';
import { knownOrNone } from '../../../shared/core/observed.ts';
import type { MachineCondition } from '../../../shared/store/table/control-plane.ts';
import type { OwnAction } from '../actions.ts';
import { hasQuorumWithout } from '../etcd/membership.ts';
import { isMinorityNotReady } from '../scaling/node-to-remove.ts';
import { deleteState, findState, saveState } from '../state/records.ts';
import { awaitResume, type ControlPlane, isMissing, machineOf, memberOf, nodeOf } from '../state/world.ts';

/** Silence may be a partition. A machine is hung if EC2 says so, or its SSM agent is up and its Node is not Ready. */
export function machineConditionOf(world: ControlPlane, instance: Instance): MachineCondition | undefined {
  const { id } = instance;
  if (isMissing(world, id)) return 'missing';
  if (machineOf(world, id)?.state === 'stopped') return 'stopped';
  const notReadyFor = world.now - (nodeOf(world, instance)?.conditionSince ?? world.now);
  const isDown = isMinorityNotReady(world, instance) && notReadyFor >= world.spec.timers.unhealthyAfter;
  // Its member may still vote although the functions cannot reach it, so the others must have a quorum without it.
  const member = memberOf(world, id);
  const isStuck = isDown && knownOrNone(world.onlineAgents).includes(id) && !!member && hasQuorumWithout(world, member);
  return knownOrNone(world.impaired).includes(id) || isStuck ? 'hung' : undefined;
}

export function isRestartOverdue(world: ControlPlane, id: string): boolean {
  const restart = findState(world, 'revival', id);
  return restart !== undefined && world.now >= restart.since + world.spec.timers.revivalDeadline;
}

export function endRestart(world: ControlPlane, id: string): Step<OwnAction> {
  const restart = findState(world, 'revival', id);
  return restart && deleteState(restart);
}

/** For a machine that does not answer. Undefined when nothing is known to be wrong with it. */
export function restartMachine(
  world: ControlPlane,
  instance: Instance,
  giveUp: () => Plan<OwnAction>,
): Step<OwnAction> {
  const { id } = instance;
  const condition = machineConditionOf(world, instance);
  const restart = findState(world, 'revival', id);
  if (!condition && !restart) return undefined;
  const paused = awaitResume(world, id, 'restarting it');
  // The restart's deadline starts again after a pause.
  if (paused) return endRestart(world, id) ?? paused;

  // A machine that one EC2 answer left out is not rebooted for that, and does not count as rebooted.
  if (!restart || (restart.condition === 'missing' && condition !== 'missing')) {
    if (!condition) return machineOf(world, id) ? endRestart(world, id) : undefined;
    const begun = { about: 'revival', instanceId: id, condition, since: world.now } as const;
    return condition === 'hung' ? act({ kind: 'reboot-machine', subject: id, restart: begun }) : saveState(begun);
  }

  const start = condition === 'stopped' ? act({ kind: 'start-machine', subject: id }) : undefined;
  if (isRestartOverdue(world, id)) {
    const end = giveUp();
    return end.actions.length > 0 ? end : combine([end, start]);
  }
  const deadline = restart.since + world.spec.timers.revivalDeadline;
  return combine([start, waitFor(id, 'reviving', DESCRIPTIONS[restart.condition], deadline)]);
}

const DESCRIPTIONS: Record<MachineCondition, string> = {
  stopped: 'it was stopped, and is being started',
  hung: 'it hung, and was rebooted',
  missing: 'its group lists it, but EC2 does not, and its etcd member is silent',
};
