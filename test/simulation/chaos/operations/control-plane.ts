/** What people and bad luck do to the control plane. */
import { isRunning } from '../../../../lab/light/etcd-membership.ts';
import { DAY, MINUTE, SECOND } from '../../../../shared/core/clock.ts';
import { CONTROL_PLANE_GROUP, REPLACE_ANNOTATION } from '../../../../shared/core/names.ts';
import { cutOff, failComponent } from '../../control-plane-faults.ts';
import * as operator from '../../operator.ts';
import type { Simulation } from '../../simulation.ts';
import { annotate } from '../../user-edits.ts';
import { cluster, inService, instances } from '../../world/actual-state.ts';
import type { Dice } from '../../world/rng.ts';
import { anyStaying, type Operation } from './operation.ts';

const terminateControlPlane: Operation = (simulation, dice) => {
  const id = anyStaying(simulation, dice, CONTROL_PLANE_GROUP);
  if (id) simulation.terminate(id);
};

const killControlPlane: Operation = (simulation, dice) => {
  const victim = dice.pick(instances(simulation, CONTROL_PLANE_GROUP));
  if (victim && canLose(simulation, victim.id)) simulation.kill(victim.id);
};

export function canLose(simulation: Simulation, id: string): boolean {
  const runs = simulation.hosts.all.get(id)?.machine.runs ?? [];
  const etcd = cluster(simulation)?.etcd;
  // Once init has succeeded, the cluster may be recorded as initialised at any moment.
  if (!etcd) return !runs.some(({ script, result }) => script === 'init' && result?.exitCode === 0);
  if (runs.every(({ script }) => script === 'prepare') || canLoseAll(simulation)) return true;
  const others = inService(simulation, CONTROL_PLANE_GROUP).filter((other) => other !== id);
  const areAllUp = etcd.voters.every(
    (voter) => isRunning(voter) && !voter.isCutOff && simulation.hosts.all.get(voter.name)?.isOn,
  );
  return areAllUp && etcd.voters.filter(({ name }) => others.includes(name)).length >= 2;
}

/** Only in a seed that is given to disasters, and once there is something to come back from. */
export function canLoseAll({ mayLoseQuorum, bucket }: Simulation): boolean {
  return mayLoseQuorum && bucket.newestFirst().some(({ isCorrupt }) => !isCorrupt);
}

/** Strikes a control plane in service, if the seed can bear its loss. */
function striking(strike: (simulation: Simulation, id: string, dice: Dice) => void): Operation {
  return (simulation, dice) => {
    const id = dice.pick(inService(simulation, CONTROL_PLANE_GROUP));
    const isUp = id && simulation.hosts.all.get(id)?.isOn && simulation.cloud.ec2.instance(id)?.state === 'running';
    const isMember = cluster(simulation)?.etcd.members.some(({ name }) => name === id);
    if (isUp && isMember && canLose(simulation, id)) strike(simulation, id, dice);
  };
}

export const forAWhile = ({ clock }: Simulation, dice: Dice, end: () => void) =>
  clock.after(dice.between(10 * SECOND, 3 * MINUTE), end);

const stop = striking(({ cloud }, id) => cloud.ec2.stop(id));
const hang = striking(({ cloud }, id, dice) => cloud.ec2.hang(id, { survivesReboot: dice.chance(0.4) }));
const partition = striking((simulation, id, dice) => forAWhile(simulation, dice, cutOff(simulation, id)));

const replace: Operation = (simulation, dice) => {
  const id = dice.pick(inService(simulation, CONTROL_PLANE_GROUP));
  if (id && dice.chance(0.5)) operator.replace(simulation, id);
  else if (id) annotate(simulation, id, REPLACE_ANNOTATION);
};

const retire: Operation = (simulation, dice) => {
  const id = dice.pick(inService(simulation, CONTROL_PLANE_GROUP));
  if (!id || simulation.cloud.ec2.instance(id)?.state !== 'running') return;
  simulation.timeline.note(id, 'is to be retired');
  simulation.cloud.ec2.scheduleRetirement(id, simulation.clock.now() + DAY);
  if (dice.chance(0.4)) simulation.terminate(id);
};

const failPreflight: Operation = (simulation, dice) => {
  const id = dice.pick(inService(simulation, CONTROL_PLANE_GROUP));
  if (id && cluster(simulation)) forAWhile(simulation, dice, failComponent(simulation, 'kube-scheduler', id));
};

const addStray: Operation = (simulation) => {
  const etcd = cluster(simulation)?.etcd;
  const isQuiet = instances(simulation, CONTROL_PLANE_GROUP).every(({ state }) => state === 'InService');
  if (etcd && isQuiet && etcd.members.every(({ isLearner }) => !isLearner)) {
    simulation.timeline.note('operator', 'adds a learner by hand');
    etcd.members.push({ id: `${simulation.clock.now()}`, name: '', address: '10.0.9.9', isLearner: true });
  }
};

const fillEtcd: Operation = (simulation, dice) => {
  const etcd = cluster(simulation)?.etcd;
  if (!etcd) return;
  simulation.timeline.note('operator', 'fills etcd, and deletes the objects later');
  etcd.fill(dice.pick([0.85, 1]) ?? 1);
  forAWhile(simulation, dice, () => etcd.deleteObjects(1));
};

const pause: Operation = (simulation, dice) => {
  const group = dice.pick([undefined, CONTROL_PLANE_GROUP]);
  operator.pause(simulation, group);
  forAWhile(simulation, dice, () => operator.resume(simulation, group));
};

const resizeControlPlane: Operation = (simulation, dice) => simulation.resizeControlPlane(dice.pick([1, 3, 3, 5]) ?? 3);

const meddleWithControlPlane: Operation = (simulation, dice) => {
  const id = dice.pick(inService(simulation, CONTROL_PLANE_GROUP));
  if (!id || dice.chance(0.6)) return simulation.scale(dice.between(1, 5), CONTROL_PLANE_GROUP);
  simulation.timeline.note('operator', `takes the protection off ${id}`);
  simulation.cloud.autoScaling.protect(CONTROL_PLANE_GROUP, [id], false);
};

/** Those listed twice happen twice as often. */
export const CONTROL_PLANE_OPERATIONS: readonly Operation[] = [
  terminateControlPlane,
  terminateControlPlane,
  killControlPlane,
  resizeControlPlane,
  meddleWithControlPlane,
  stop,
  hang,
  partition,
  replace,
  retire,
  failPreflight,
  addStray,
  fillEtcd,
  pause,
];
