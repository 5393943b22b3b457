/** Manual changes and failures that affect the control plane. */
import { isRunning } from '../../../../lab/light/etcd-membership.ts';
import { DAY, MINUTE, SECOND } from '../../../../shared/core/clock.ts';
import { CONTROL_PLANE_GROUP, REPLACE_ANNOTATION } from '../../../../shared/core/names.ts';
import { failComponent, partitionMember } from '../../control-plane-faults.ts';
import * as operator from '../../operator.ts';
import type { Simulation } from '../../simulation.ts';
import { annotate } from '../../user-edits.ts';
import { cluster, inService, instances } from '../../world/actual-state.ts';
import type { Rng } from '../../world/rng.ts';
import { type Operation, pickNonTerminating } from './operation.ts';

const terminateControlPlane: Operation = (simulation, rng) => {
  const id = pickNonTerminating(simulation, rng, CONTROL_PLANE_GROUP);
  if (id) simulation.terminate(id);
};

const killControlPlane: Operation = (simulation, rng) => {
  const victim = rng.pick(instances(simulation, CONTROL_PLANE_GROUP));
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

/** Only in a seed that allows disasters, and once there is something to recover from. */
export function canLoseAll({ mayLoseQuorum, bucket }: Simulation): boolean {
  return mayLoseQuorum && bucket.newestFirst().some(({ isCorrupt }) => !isCorrupt);
}

/** Picks a control-plane node in service, if the seed allows its loss. */
function striking(trigger: (simulation: Simulation, id: string, rng: Rng) => void): Operation {
  return (simulation, rng) => {
    const id = rng.pick(inService(simulation, CONTROL_PLANE_GROUP));
    const isUp = id && simulation.hosts.all.get(id)?.isOn && simulation.cloud.ec2.instance(id)?.state === 'running';
    const isMember = cluster(simulation)?.etcd.members.some(({ name }) => name === id);
    if (isUp && isMember && canLose(simulation, id)) trigger(simulation, id, rng);
  };
}

export const endLater = ({ clock }: Simulation, rng: Rng, end: () => void) =>
  clock.after(rng.between(10 * SECOND, 3 * MINUTE), end);

const stop = striking(({ cloud }, id) => cloud.ec2.stop(id));
const hang = striking(({ cloud }, id, rng) => cloud.ec2.hang(id, { survivesReboot: rng.chance(0.4) }));
const partition = striking((simulation, id, rng) => endLater(simulation, rng, partitionMember(simulation, id)));

const replace: Operation = (simulation, rng) => {
  const id = rng.pick(inService(simulation, CONTROL_PLANE_GROUP));
  if (id && rng.chance(0.5)) operator.replace(simulation, id);
  else if (id) annotate(simulation, id, REPLACE_ANNOTATION);
};

const retire: Operation = (simulation, rng) => {
  const id = rng.pick(inService(simulation, CONTROL_PLANE_GROUP));
  if (!id || simulation.cloud.ec2.instance(id)?.state !== 'running') return;
  simulation.timeline.note(id, 'is to be retired');
  simulation.cloud.ec2.scheduleRetirement(id, simulation.clock.now() + DAY);
  if (rng.chance(0.4)) simulation.terminate(id);
};

const failPreflight: Operation = (simulation, rng) => {
  const id = rng.pick(inService(simulation, CONTROL_PLANE_GROUP));
  if (id && cluster(simulation)) endLater(simulation, rng, failComponent(simulation, 'kube-scheduler', id));
};

const addStray: Operation = (simulation) => {
  const etcd = cluster(simulation)?.etcd;
  const isQuiet = instances(simulation, CONTROL_PLANE_GROUP).every(({ state }) => state === 'InService');
  if (etcd && isQuiet && etcd.members.every(({ isLearner }) => !isLearner)) {
    simulation.timeline.note('operator', 'adds a learner by hand');
    etcd.members.push({ id: `${simulation.clock.now()}`, name: '', address: '10.0.9.9', isLearner: true });
  }
};

const fillEtcd: Operation = (simulation, rng) => {
  const etcd = cluster(simulation)?.etcd;
  if (!etcd) return;
  simulation.timeline.note('operator', 'fills etcd, and deletes the objects later');
  etcd.fill(rng.pick([0.85, 1]) ?? 1);
  endLater(simulation, rng, () => etcd.deleteObjects(1));
};

const pause: Operation = (simulation, rng) => {
  const group = rng.pick([undefined, CONTROL_PLANE_GROUP]);
  operator.pause(simulation, group);
  endLater(simulation, rng, () => operator.resume(simulation, group));
};

const resizeControlPlane: Operation = (simulation, rng) => simulation.resizeControlPlane(rng.pick([1, 3, 3, 5]) ?? 3);

const meddleWithControlPlane: Operation = (simulation, rng) => {
  const id = rng.pick(inService(simulation, CONTROL_PLANE_GROUP));
  if (!id || rng.chance(0.6)) return simulation.scale(rng.between(1, 5), CONTROL_PLANE_GROUP);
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
