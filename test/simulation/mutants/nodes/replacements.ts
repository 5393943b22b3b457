import type { Instance } from '../../../../shared/clients/aws/auto-scaling.ts';
import { MINUTE, SECOND } from '../../../../shared/core/clock.ts';
import { type Replacement, replacements } from '../../../../shared/store/table/replacements.ts';
import { drainRequests } from '../../../../shared/store/table/requests.ts';
import { callOperator } from '../../chaos/operations/commands.ts';
import { replace } from '../../operator.ts';
import { firstInService, WORKERS } from '../../scenarios/support/cluster.ts';
import type { Simulation } from '../../simulation.ts';
import { inService, stateOf } from '../../world/actual-state.ts';
import {
  beforeEachPass,
  type Context,
  forEachInstance,
  type Mutant,
  withSnapshot,
  withWorkerSettings,
} from '../mutant.ts';

const IN_SERVICE = { role: 'worker', state: 'InService' } as const;

function recordReplacement({ save, clock }: Context, { id, group }: Instance, overrides: Partial<Replacement>) {
  const usual = { instanceId: id, group, urgency: 'voluntary', reason: '', at: clock.now(), isSurge: true } as const;
  return save(replacements.put(id, { ...usual, ...overrides }));
}

export function replacingEveryWorker(overrides: Partial<Replacement>) {
  return forEachInstance('reconcile', IN_SERVICE, (context, instance) =>
    recordReplacement(context, instance, overrides),
  );
}

function replaceAll(simulation: Simulation): void {
  for (const id of inService(simulation, WORKERS)) replace(simulation, id);
}

export const MUTANTS: Mutant[] = [
  {
    flaw: 'shrinks the group as it terminates a replaced worker',
    violation: 'a replacement changed the desired capacity',
    shape: { workers: 1 },
    alter: {
      clients: ({ autoScaling, ...others }) => ({
        ...others,
        autoScaling: { ...autoScaling, terminate: (instance) => autoScaling.terminate(instance, { shrink: true }) },
      }),
    },
    scenario: replaceAll,
  },
  {
    flaw: "sets a worker group's desired capacity",
    violation: 'a replacement set the desired capacity',
    alter: beforeEachPass('reconcile', async ({ autoScaling, spec }) => {
      for (const group of await autoScaling.groups(spec.name)) await autoScaling.resize(group, 1);
    }),
  },
  {
    flaw: 'repairs healthy workers',
    violation: 'was repaired, though it is healthy or has not been unhealthy for long',
    shape: { workers: 1 },
    alter: replacingEveryWorker({ urgency: 'repair' }),
  },
  {
    flaw: 'repairs a whole group at once',
    violation: 'is one too many',
    shape: { workers: 2 },
    alter: forEachInstance('reconcile', IN_SERVICE, (context, instance, world) => {
      const isStopped = world.hosts.of(WORKERS).every(({ isOn }) => !isOn);
      return isStopped && recordReplacement(context, instance, { urgency: 'repair' });
    }),
    async scenario(simulation) {
      const { cloud } = simulation;
      const ids = inService(simulation, WORKERS);
      cloud.autoScaling.setSuspended(WORKERS, ['ReplaceUnhealthy'], true);
      for (const id of ids) cloud.ec2.stop(id);
      await simulation.runFor(90 * SECOND);
      cloud.autoScaling.setSuspended(WORKERS, ['ReplaceUnhealthy'], false);
    },
  },
  {
    flaw: 'replaces workers that nobody named',
    violation: 'was replaced without cause',
    shape: { workers: 1 },
    alter: replacingEveryWorker({}),
  },
  {
    flaw: 'puts a worker on Standby before it has recorded why',
    violation: 'was put on Standby with no record',
    shape: { workers: 1 },
    alter: forEachInstance('reconcile', IN_SERVICE, ({ autoScaling }, instance) => autoScaling.enterStandby(instance)),
  },
  {
    flaw: 'ignores maxSurge',
    violation: 'over its maxSurge',
    shape: { workers: 2 },
    alter: withWorkerSettings({ maxSurge: 2 }),
    scenario: replaceAll,
  },
  {
    flaw: 'takes a percentage of maxSize',
    violation: 'over its maxSurge',
    shape: { workers: 2, settings: { nodeGroups: { general: { minSize: 2, maxSize: 4, maxSurge: '50%' } } } },
    alter: withWorkerSettings({ maxSurgePercent: 100 }),
    scenario: replaceAll,
  },
  {
    flaw: 'drains a worker that is not being replaced',
    violation: 'got a drain request with no record',
    shape: { workers: 1 },
    alter: forEachInstance('reconcile', IN_SERVICE, ({ save, clock }, { id, group }) =>
      save(drainRequests.put(id, { instanceId: id, group, reason: '', at: clock.now(), mayForce: false })),
    ),
  },
  {
    flaw: 'ignores that a replacement was cancelled',
    violation: 'was drained, though its replacement was cancelled',
    shape: { workers: 1 },
    alter: withSnapshot('reconcile', (world) => ({
      ...world,
      workers: world.workers.map((each) =>
        each.replacement ? { ...each, pods: [], request: { isCommitted: true } } : each,
      ),
    })),
    async scenario(simulation) {
      const instanceId = firstInService(simulation, WORKERS);
      replace(simulation, instanceId);
      await simulation.until('it is on Standby', () => stateOf(simulation, instanceId) === 'Standby');
      await callOperator(simulation, { ask: 'cancel-replace', instanceId });
    },
  },
  {
    flaw: 'ignores maxUnavailable',
    violation: 'was drained before its successor had joined',
    shape: { workers: 1 },
    alter: withWorkerSettings({ maxSurge: 0, maxUnavailable: 1 }),
    async scenario(simulation) {
      await simulation.runFor(2 * MINUTE);
      replaceAll(simulation);
    },
  },
];
