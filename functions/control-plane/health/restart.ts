/** A stopped machine is started, and a hung one rebooted, before it is given up: its disk may hold the newest data. */
import type { Instance } from '../../../shared/clients/aws/auto-scaling.ts';
import { act, combine, type Plan, type Step, waitFor } from '../../../shared/controller/plan.ts';
import { knownOrNone } from '../../../shared/core/observed.ts';
import type { MachineCondition } from '../../../shared/store/table/control-plane.ts';
import type { OwnAction } from '../actions.ts';
import { hasQuorumWithout } from '../etcd/membership.ts';
import { isMinorityNotReady } from '../scaling/node-to-remove.ts';
import { deleteState, findState, saveState } from '../state/records.ts';
import { awaitResume, type ControlPlane, isMissing, machineOf, memberOf, nodeOf } from '../state/world.ts';

/** Silence alone is no ailment, since a partition looks the same. It takes the word of EC2, or of the agent and the Node. */
export function machineConditionOf(world: ControlPlane, instance: Instance): MachineCondition | undefined {
  const { id } = instance;
  if (isMissing(world, id)) return 'missing';
  if (machineOf(world, id)?.state === 'stopped') return 'stopped';
  const notReadyFor = world.now - (nodeOf(world, instance)?.conditionSince ?? world.now);
  const isDown = isMinorityNotReady(world, instance) && notReadyFor >= world.spec.timers.unhealthyAfter;
  // Its member may be voting where the functions cannot hear it, so the others must be seen to manage without it.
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
  // Its time starts anew after a pause.
  if (paused) return endRestart(world, id) ?? paused;

  // An answer that left the machine out is no reason to reboot it, nor does it count as a reboot.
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
