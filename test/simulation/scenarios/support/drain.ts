/** Builders and queries that the drain scenarios share. */
import { SECOND } from '../../../../shared/core/clock.ts';
import { type DrainRequest, drainRequests } from '../../../../shared/store/table/requests.ts';
import type { Workload } from '../../kubernetes/controllers.ts';
import { pause, resume } from '../../operator.ts';
import type { Simulation } from '../../simulation.ts';
import { deployGroup } from '../../user-edits.ts';
import { lifecycleRecords, outcome, waits } from '../../world/actual-state.ts';
import { anAccount, givenLaunch, launched, recordCalls, taking, WORKERS } from './cluster.ts';

/** All the pods are on `worker`. Any other workers are empty, and open to them. */
export async function aWorkerWith(
  workloads: Workload[],
  { workers = 2, drainTimeout = '15m', stopsIn = 3 * SECOND, timers = {}, alter = {} } = {},
) {
  const nodeGroups = { [WORKERS]: { minSize: 0, maxSize: 20, drainTimeout } };
  const simulation = anAccount({ settings: { nodeGroups, timers }, alter });
  givenLaunch(simulation, WORKERS, 0, taking(stopsIn, 'stop-pod'));
  await simulation.create(workers).settle();
  const worker = launched(simulation, WORKERS);
  const { controllers, store } = simulation.cluster;
  const others = simulation.hosts.of(WORKERS).slice(1);
  for (const { id } of others) setCordon(simulation, id, true);
  for (const workload of workloads) controllers.deploy(workload);
  await simulation.runFor(5 * SECOND);
  for (const { id } of others) setCordon(simulation, id, false);
  await simulation.runFor(3 * SECOND);

  return {
    simulation,
    worker,
    store,
    evictions: recordCalls(simulation, 'kubernetes.evict'),
    deletions: recordCalls(simulation, 'kubernetes.deletePod'),
    /** The workloads that have a pod on it. */
    left: () => store.pods.list().flatMap(({ node, labels }) => (node === worker.id ? labels.app : [])),
    reasons: () => waits(simulation, 'leave').flatMap(({ subject, reason }) => (subject === worker.id ? reason : [])),
    events: () => store.events.flatMap(({ node, reason }) => (node === worker.id ? reason : [])),
    record: () => lifecycleRecords(simulation).find(({ instanceId }) => instanceId === worker.id),
    timelineText: () => (outcome(simulation, 'leave', worker.id)?.timeline ?? []).map(({ text }) => text).join('\n'),
    /** Returns the time at which its hook fires. */
    terminate() {
      simulation.terminate(worker.id, { shrink: true });
      return simulation.clock.now();
    },
    /** Returns the time at which its hook is completed. */
    async released(limit: number) {
      const completions = recordCalls(simulation, 'autoscaling.CompleteLifecycleAction');
      const find = () => completions.find(({ args }) => (args[0] as { InstanceId: string }).InstanceId === worker.id);
      await simulation.until('its hook is completed', find, limit);
      return find()?.at;
    },
  };
}

export function setCordon({ cluster: { store } }: Simulation, id: string, isCordoned: boolean): void {
  store.nodes.change(id, { isCordoned });
}

export function podsOf({ cluster: { store } }: Simulation, app: string) {
  return store.pods.list().filter(({ labels }) => labels.app === app);
}

export function servingPods(simulation: Simulation, app: string): number {
  return podsOf(simulation, app).filter(({ isReady, isTerminating }) => isReady && !isTerminating).length;
}

export function setBudget({ cluster: { store } }: Simulation, app: string, change: object): void {
  store.budgets.change(`shop/${app}`, change);
}

/** Stands in for the reconcile lane, which is stopped until the returned function removes the drain request. */
export function requestDrain(simulation: Simulation, instanceId: string, overrides: Partial<DrainRequest> = {}) {
  const { storage, wire, clock, functions } = simulation;
  const restart = wire.intercept(({ process }) => (process.lane === 'reconcile' ? 'killed-before' : undefined));
  const drainRequest = {
    instanceId,
    group: WORKERS,
    reason: 'it is outdated',
    at: clock.now(),
    mayForce: false,
    ...overrides,
  };
  // The checks judge a forced drain by its cause.
  if (overrides.reclaimAt) simulation.cloud.ec2.interrupt(instanceId);
  else if (overrides.mayForce) deployGroup(simulation, { forceReplacement: true });
  void storage.table.write([drainRequests.put(instanceId, drainRequest)]);
  functions.wake('leave');
  return function lift() {
    void storage.table.write([drainRequests.remove(instanceId)]);
    functions.wake('leave');
    restart();
  };
}

/** Returns a function that resumes. */
export function pauseWorkers(simulation: Simulation) {
  pause(simulation, WORKERS);
  return () => resume(simulation, WORKERS);
}
