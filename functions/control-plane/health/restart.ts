/** A stopped machine is started, and a hung one rebooted, before it is given up: its disk may hold the newest data. */
import type { Instance } from '../../../shared/clients/aws/auto-scaling.ts';
import { act, combine, type Plan, type Step, waitFor } from '../../../shared/controller/plan.ts';
import { knownOrNone } from '../../../shared/core/observed.ts';
import type { Ailment } from '../../../shared/store/table/control-plane.ts';
import type { OwnAction } from '../actions.ts';
import { canSpare } from '../etcd/membership.ts';
import { isAloneNotReady } from '../scaling/node-to-remove.ts';
import { forget, recall, remember } from '../state/records.ts';
import { awaitResume, type ControlPlane, isMissing, machineOf, memberOf, nodeOf } from '../state/world.ts';

/** Silence alone is no ailment, since a partition looks the same. It takes the word of EC2, or of the agent and the Node. */
export function ailmentOf(world: ControlPlane, instance: Instance): Ailment | undefined {
  const { id } = instance;
  if (isMissing(world, id)) return 'missing';
  if (machineOf(world, id)?.state === 'stopped') return 'stopped';
  const notReadyFor = world.now - (nodeOf(world, instance)?.conditionSince ?? world.now);
  const isDown = isAloneNotReady(world, instance) && notReadyFor >= world.spec.timers.unhealthyAfter;
  // Its member may be voting where the functions cannot hear it, so the others must be seen to manage without it.
  const member = memberOf(world, id);
  const isStuck = isDown && knownOrNone(world.onlineAgents).includes(id) && !!member && canSpare(world, member);
  return knownOrNone(world.impaired).includes(id) || isStuck ? 'hung' : undefined;
}

export function isBeyondRevival(world: ControlPlane, id: string): boolean {
  const revival = recall(world, 'revival', id);
  return revival !== undefined && world.now >= revival.since + world.spec.timers.revivalDeadline;
}

export function endRevival(world: ControlPlane, id: string): Step<OwnAction> {
  const revival = recall(world, 'revival', id);
  return revival && forget(revival);
}

/** For a machine that does not answer. Undefined when nothing is known to be wrong with it. */
export function revive(world: ControlPlane, instance: Instance, giveUp: () => Plan<OwnAction>): Step<OwnAction> {
  const { id } = instance;
  const ailment = ailmentOf(world, instance);
  const revival = recall(world, 'revival', id);
  if (!ailment && !revival) return undefined;
  const paused = awaitResume(world, id, 'reviving it');
  // Its time starts anew after a pause.
  if (paused) return endRevival(world, id) ?? paused;

  // An answer that left the machine out is no reason to reboot it, nor does it count as a reboot.
  if (!revival || (revival.ailment === 'missing' && ailment !== 'missing')) {
    if (!ailment) return machineOf(world, id) ? endRevival(world, id) : undefined;
    const begun = { about: 'revival', instanceId: id, ailment, since: world.now } as const;
    return ailment === 'hung' ? act({ kind: 'reboot-machine', subject: id, revival: begun }) : remember(begun);
  }

  const start = ailment === 'stopped' ? act({ kind: 'start-machine', subject: id }) : undefined;
  if (isBeyondRevival(world, id)) {
    const end = giveUp();
    return end.actions.length > 0 ? end : combine([end, start]);
  }
  const deadline = revival.since + world.spec.timers.revivalDeadline;
  return combine([start, waitFor(id, 'reviving', DESCRIPTIONS[revival.ailment], deadline)]);
}

const DESCRIPTIONS: Record<Ailment, string> = {
  stopped: 'it was stopped, and is being started',
  hung: 'it hung, and was rebooted',
  missing: 'its group lists it, but EC2 does not, and its etcd member is silent',
};
