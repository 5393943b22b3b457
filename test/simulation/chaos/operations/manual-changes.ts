/** A person does one thing by hand to an instance, in Auto Scaling or EC2, and then only what the status advises. */
import { AwsError } from '../../../../lab/cloud/errors.ts';
import { MINUTE } from '../../../../shared/core/clock.ts';
import { hookName, TAGS } from '../../../../shared/core/names.ts';
import type { Simulation } from '../../simulation.ts';
import { instances, isTearingDown, type Member } from '../../world/actual-state.ts';
import type { Dice } from '../../world/rng.ts';
import { canLose } from './control-plane.ts';
import { atAnyMoment, type Operation } from './operation.ts';
import { followRemedies } from './status-advice.ts';

type Deed = (simulation: Simulation, instance: Member) => unknown;

function completing(result: 'CONTINUE' | 'ABANDON'): Deed {
  return ({ cloud, spec }, { id, group, state }) => {
    const role = group === 'control-plane' ? group : 'worker';
    const hook = hookName(spec.name, role, state.startsWith('Pending') ? 'launch' : 'terminate');
    cloud.autoScaling.complete(group, { hookName: hook, instanceId: id }, result);
  };
}

export const DEEDS: Readonly<Record<string, Deed>> = {
  detaches: ({ cloud }, { id, group }) => cloud.autoScaling.detach(group, [id], { shrink: false }),
  'shrinks its group and detaches': ({ cloud }, { id, group }) =>
    cloud.autoScaling.detach(group, [id], { shrink: true }),
  'puts on Standby': ({ cloud }, { id, group }) => cloud.autoScaling.enterStandby(group, [id], { shrink: false }),
  'shrinks its group and puts on Standby': ({ cloud }, { id, group }) =>
    cloud.autoScaling.enterStandby(group, [id], { shrink: true }),
  'takes off Standby': ({ cloud }, { id, group }) => cloud.autoScaling.exitStandby(group, [id]),
  'changes the protection of': ({ cloud }, { id, group, isProtected }) =>
    cloud.autoScaling.protect(group, [id], !isProtected),
  'continues the hook of': completing('CONTINUE'),
  'abandons the hook of': completing('ABANDON'),
  stops: ({ cloud }, { id }) => cloud.ec2.stop(id),
  reboots: ({ cloud }, { id }) => cloud.ec2.reboot(id),
  'terminates in EC2': ({ cloud }, { id }) => cloud.ec2.terminate(id),
  'removes the tags of': ({ cloud }, { id }) => cloud.ec2.removeTags(id, Object.values(TAGS)),
};

/** False if AWS refuses it in the instance's state. */
export function doByHand(simulation: Simulation, deed: string, instance: Member): boolean {
  try {
    DEEDS[deed]?.(simulation, instance);
  } catch (error) {
    if (error instanceof AwsError) return false;
    throw error;
  }
  simulation.timeline.note('operator', `by hand, ${deed} ${instance.id}, which was ${instance.state}`);
  followRemedies(simulation);
  unprotectAtTeardown(simulation, instance);
  return true;
}

/** As the admin function does, which the simulation lacks. */
function unprotectAtTeardown(simulation: Simulation, instance: Member): void {
  simulation.clock.after(MINUTE / 2, () => {
    const now = instances(simulation).find(({ id }) => id === instance.id);
    if (!now?.isProtected || now.group === 'control-plane') return;
    if (isTearingDown(simulation) && now.state === 'InService')
      simulation.cloud.autoScaling.protect(now.group, [now.id], false);
    else unprotectAtTeardown(simulation, instance);
  });
}

function doAnyOf(simulation: Simulation, dice: Dice, deeds: readonly string[], among: readonly Member[]): boolean {
  const open = among.filter(({ id, group }) => group !== 'control-plane' || canLose(simulation, id));
  const candidates = shuffled(open, dice);
  return shuffled(deeds, dice).some((deed) => candidates.some((each) => doByHand(simulation, deed, each)));
}

/** It looks until a voter can be spared, which is seldom so at a moment chosen by chance. */
function takeVoterOut(simulation: Simulation, dice: Dice, tries: number): void {
  const deeds = Object.keys(DEEDS).filter((deed) => /detaches|puts on Standby/.test(deed));
  const voters = instances(simulation, 'control-plane').filter(({ state }) => state === 'InService');
  if (isTearingDown(simulation) || doAnyOf(simulation, dice, deeds, voters) || tries === 1) return;
  simulation.clock.after(MINUTE / 2, () => takeVoterOut(simulation, dice, tries - 1));
}

export const doOneThingByHand: Operation = (simulation, dice) =>
  atAnyMoment(simulation, dice, 2 * MINUTE, () =>
    dice.chance(0.25)
      ? takeVoterOut(simulation, dice, 6)
      : doAnyOf(simulation, dice, Object.keys(DEEDS), instances(simulation)),
  );

function shuffled<T>(items: readonly T[], dice: Dice): T[] {
  const ranks = new Map(items.map((item) => [item, dice.next()]));
  return items.toSorted((a, b) => (ranks.get(a) ?? 0) - (ranks.get(b) ?? 0));
}
