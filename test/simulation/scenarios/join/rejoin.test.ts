/** After a restore, every worker comes to have the Node whose range its pods' addresses are from. */
import { expect, it } from 'vitest';
import { MINUTE, SECOND } from '../../../../shared/core/clock.ts';
import * as operator from '../../operator.ts';
import { lifecycleRecords, recovery, stateOf } from '../../world/actual-state.ts';
import { launched, nodeOf, scriptsRun, WORKERS } from '../support/cluster.ts';
import { aRecoveryCluster, writeAndBackUp } from '../support/recovery.ts';
import { podsOn, untilGone } from '../support/replacement.ts';

async function withLateWorker() {
  const { simulation } = await aRecoveryCluster({ controlPlanes: 1, workers: 0 });
  const [before] = simulation.bucket.newestFirst();
  simulation.scale(1);
  await simulation.settle();
  return { simulation, before: before.snapshot.id, worker: launched(simulation, WORKERS) };
}

async function restoreTo(simulation, id) {
  const { epoch = 0 } = recovery(simulation) ?? {};
  operator.restore(simulation, id);
  await simulation.until('it is restored', () => recovery(simulation)?.epoch > epoch && recovery(simulation).restored);
}

const untilJoins = (simulation, worker, count) =>
  simulation.until(
    `it has joined ${count} times`,
    () =>
      scriptsRun(worker).length === 2 * count && !lifecycleRecords(simulation).some(({ role }) => role === 'worker'),
    10 * MINUTE,
  );

it('a worker on Standby joins again, if it has no Node or that of an earlier join, and stays there', async () => {
  const { simulation, before, worker } = await withLateWorker();
  simulation.cloud.autoScaling.enterStandby(WORKERS, [worker.id], { shrink: true });
  await restoreTo(simulation, before);
  const [replaced] = simulation.bucket.newestFirst();
  await untilJoins(simulation, worker, 2);
  await simulation.runFor(2 * MINUTE);
  await restoreTo(simulation, replaced.snapshot.id);
  await untilJoins(simulation, worker, 3);
  expect([stateOf(simulation, worker.id), nodeOf(simulation, worker.id).isReady]).toEqual(['Standby', true]);
});

it('a worker that is stopped on Standby is left alone', async () => {
  const { simulation, before, worker } = await withLateWorker();
  simulation.cloud.autoScaling.enterStandby(WORKERS, [worker.id], { shrink: true });
  await simulation.runFor(10 * SECOND);
  simulation.cloud.ec2.stop(worker.id);
  await restoreTo(simulation, before);
  await simulation.runFor(3 * MINUTE);
  expect([stateOf(simulation, worker.id), lifecycleRecords(simulation)]).toEqual(['Standby', []]);
});

it('a worker joins again whose kubelet has registered a new Node by itself', async () => {
  const { simulation, before, worker } = await withLateWorker();
  const wakeJoin = simulation.wire.intercept(({ process }) => (process.lane === 'join' ? 'refused' : undefined));
  await restoreTo(simulation, before);
  simulation.cloud.ec2.reboot(worker.id);
  await simulation.until('it has registered', () => nodeOf(simulation, worker.id));
  wakeJoin();
  await untilJoins(simulation, worker, 2);
  await simulation.settle();
});

it('a worker joins again whose Node is from before its kubelet registered another', async () => {
  const { simulation } = await aRecoveryCluster({ controlPlanes: 1, settings: { timers: { backupInterval: '2m' } } });
  const worker = launched(simulation, WORKERS);
  const { snapshot } = await writeAndBackUp(simulation, 'with its first Node');
  simulation.cluster.store.nodes.remove(nodeOf(simulation, worker.id));
  simulation.cloud.ec2.reboot(worker.id);
  await simulation.until('it has registered', () => nodeOf(simulation, worker.id));
  await simulation.settle();
  expect(scriptsRun(worker)).toHaveLength(2);
  await restoreTo(simulation, snapshot.id);
  await untilJoins(simulation, worker, 2);
  await simulation.settle();
});

it('a worker that joins again while it is being replaced is drained of the pods on its new Node', async () => {
  const { simulation, before, worker } = await withLateWorker();
  simulation.cloud.faults.add({ kind: 'no-hook-after-standby' });
  const isTermination = ({ name, process }) => process.lane === 'reconcile' && name.includes('TerminateInstance');
  const allowTermination = simulation.wire.intercept((call) => (isTermination(call) ? 'refused' : undefined));
  const isEmptied = () => lifecycleRecords(simulation).some(({ role, isEmptied }) => role === 'worker' && isEmptied);
  operator.replace(simulation, worker.id);
  await simulation.until('it is empty', isEmptied);
  const wakeJoin = simulation.wire.intercept(({ process }) => (process.lane === 'join' ? 'refused' : undefined));
  await restoreTo(simulation, before);
  await simulation.runFor(4 * MINUTE);
  expect(isEmptied()).toBe(true);
  wakeJoin();
  await simulation.until('it has a Node again', () => nodeOf(simulation, worker.id)?.isReady, 10 * MINUTE);
  simulation.cluster.controllers.deploy({ name: 'web', replicas: 4 });
  await simulation.until('it has pods again', () => podsOn(simulation, worker.id) > 0, 10 * SECOND);
  allowTermination();
  await simulation.until('it is terminating', () => stateOf(simulation, worker.id) !== 'Standby');
  expect(podsOn(simulation, worker.id)).toBe(0);
  await untilGone(simulation, worker.id);
});
