/** A person does one thing by hand to an instance, in Auto Scaling or EC2, and then only what the status advises. */
import { AwsError } from '../../../../lab/cloud/errors.ts';
import { MINUTE } from '../../../../shared/core/clock.ts';
import { hookName, TAGS } from '../../../../shared/core/names.ts';
import type { Simulation } from '../../simulation.ts';
import { instances, isTearingDown, type Member } from '../../world/actual-state.ts';
import type { Rng } from '../../world/rng.ts';
import { canLose } from './control-plane.ts';
import { atRandomTime, type Operation } from './operation.ts';
import { followStatusAdvice } from './status-advice.ts';

type Deed = (simulation: Simulation, instance: Member) => unknown;

function completing(result: 'CONTINUE' | 'ABANDON'): Deed {
  return ({ cloud, spec }, { id, group, state }) => {
    const role = group === 'control-plane' ? group : 'worker';
    const hook = hookName(spec.name, role, state.startsWith('Pending') ? 'launch' : 'terminate');
    cloud.autoScaling.complete(group, { hookName: hook, instanceId: id }, result);
  };
}

export const MANUAL_CHANGES: Readonly<Record<string, Deed>> = {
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
export function changeByHand(simulation: Simulation, action: string, instance: Member): boolean {
  try {
    MANUAL_CHANGES[action]?.(simulation, instance);
  } catch (error) {
    if (error instanceof AwsError) return false;
    throw error;
  }
  simulation.timeline.note('operator', `by hand, ${action} ${instance.id}, which was ${instance.state}`);
  followStatusAdvice(simulation);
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

function doAnyOf(simulation: Simulation, rng: Rng, actions: readonly string[], among: readonly Member[]): boolean {
  const open = among.filter(({ id, group }) => group !== 'control-plane' || canLose(simulation, id));
  const candidates = shuffled(open, rng);
  return shuffled(actions, rng).some((action) => candidates.some((each) => changeByHand(simulation, action, each)));
}

/** Polls until a voter can be spared, which is seldom so at a random moment. */
function takeVoterOut(simulation: Simulation, rng: Rng, tries: number): void {
  const actions = Object.keys(MANUAL_CHANGES).filter((action) => /detaches|puts on Standby/.test(action));
  const voters = instances(simulation, 'control-plane').filter(({ state }) => state === 'InService');
  if (isTearingDown(simulation) || doAnyOf(simulation, rng, actions, voters) || tries === 1) return;
  simulation.clock.after(MINUTE / 2, () => takeVoterOut(simulation, rng, tries - 1));
}

export const makeManualChange: Operation = (simulation, rng) =>
  atRandomTime(simulation, rng, 2 * MINUTE, () =>
    rng.chance(0.25)
      ? takeVoterOut(simulation, rng, 6)
      : doAnyOf(simulation, rng, Object.keys(MANUAL_CHANGES), instances(simulation)),
  );

function shuffled<T>(items: readonly T[], rng: Rng): T[] {
  const ranks = new Map(items.map((item) => [item, rng.next()]));
  return items.toSorted((a, b) => (ranks.get(a) ?? 0) - (ranks.get(b) ?? 0));
}
