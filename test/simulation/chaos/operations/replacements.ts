/** Reasons to replace a worker, and what can block the replacement. */
import { DAY, MINUTE, SECOND } from '../../../../shared/core/clock.ts';
import { HOLD_ANNOTATION, REPLACE_ANNOTATION } from '../../../../shared/core/names.ts';
import type { DrainRequest } from '../../../../shared/store/table/requests.ts';
import { pause, replace, resume } from '../../operator.ts';
import type { Simulation } from '../../simulation.ts';
import { annotate, deployGroup } from '../../user-edits.ts';
import { instances, lifecycleRecords, stateOf, waits } from '../../world/actual-state.ts';
import type { Host } from '../../world/hosts.ts';
import type { Rng } from '../../world/rng.ts';
import { requestServingCert } from '../../world/serving-certificates.ts';
import type { Operation } from './operation.ts';

type Fault = (simulation: Simulation, host: Host, rng: Rng) => unknown;

const STUCK_AFTER = 4 * MINUTE;

const FAULTS: Readonly<Record<string, Fault>> = {
  'gets a Spot warning': ({ cloud }, { id }) => cloud.ec2.interrupt(id),
  'gets a rebalance recommendation': ({ cloud }, { id }) => cloud.ec2.recommendRebalance(id),
  'is to be retired': ({ cloud, clock }, { id }, rng) =>
    cloud.ec2.scheduleRetirement(id, clock.now() + (rng.chance(0.5) ? DAY : 12 * MINUTE)),
  'is stopped': ({ cloud }, { id }) => cloud.ec2.stop(id),
  'loses its kubelet': (_, { machine }) => machine.stopKubelet(),
  'is named for replacement': (simulation, { id }) => replace(simulation, id),
  'is annotated for replacement': (simulation, { id }) => annotate(simulation, id, REPLACE_ANNOTATION),
  'is named, and then held or paused for a while': (simulation, { id }, rng) => {
    const { clock } = simulation;
    replace(simulation, id);
    const pauseAwhile = () => {
      pause(simulation, 'general');
      return () => resume(simulation, 'general');
    };
    const stop = () => (rng.chance(0.5) ? annotate(simulation, id, HOLD_ANNOTATION) : pauseAwhile());
    clock.after(rng.between(0, 40 * SECOND), () => clock.after(rng.between(10 * SECOND, 2 * MINUTE), stop()));
  },
  'renews its serving certificate, perhaps for a wrong address': (simulation, host, rng) =>
    requestServingCert(simulation, rng.chance(0.5) ? host : { id: host.id, address: '10.0.0.1' }),
};

/** Several at once, so that they compete for their group's limits. */
const befall: Operation = (simulation, rng) => {
  for (let count = rng.between(1, 2); count > 0; count--) {
    const joining = lifecycleRecords(simulation).flatMap(({ kind, instanceId }) =>
      kind === 'join' ? [instanceId] : [],
    );
    const running = instances(simulation, 'general').filter(
      ({ id, state }) =>
        /InService|Standby/.test(state) &&
        !joining.includes(id) &&
        simulation.cloud.ec2.instance(id)?.state === 'running',
    );
    const host = simulation.hosts.all.get(rng.pick(running)?.id ?? '');
    const [name, fault] = rng.pick(Object.entries(FAULTS)) ?? [];
    if (!host?.actions.includes('ready')) return;
    simulation.timeline.note(host.id, name ?? '');
    fault?.(simulation, host, rng);
    terminateIfStuck(simulation, host.id);
  }
};

/** Only where Muster is right to wait for a person. Whatever else is stuck keeps the cluster from settling. */
export function terminateIfStuck(simulation: Simulation, id: string): void {
  simulation.clock.after(STUCK_AFTER, () => {
    if (!/InService|Standby/.test(stateOf(simulation, id) ?? '')) return;
    if (needsOperator(simulation, id)) simulation.terminate(id);
    else terminateIfStuck(simulation, id);
  });
}

export function needsOperator(simulation: Simulation, id: string): boolean {
  const hasNoDeadline = simulation.storage
    .records<DrainRequest>('condemnation')
    .some((each) => each.instanceId === id && !each.mayForce);
  const hasNoSurge = simulation.spec.groups.some(({ role, maxSurge }) => role === 'worker' && maxSurge === 0);
  return waits(simulation).some(({ subject, reason, detail }) => {
    if (reason === 'repair-suspended') return simulation.cluster.store.nodes.get(id)?.isReady === false;
    if (subject !== id) return false;
    return (
      reason === 'replacement-held' ||
      (hasNoSurge && detail.includes('rebalance')) ||
      (hasNoDeadline && /budget|disrupt/.test(reason))
    );
  });
}

const relabel: Operation = (simulation, rng) =>
  deployGroup(simulation, {
    labels: rng.pick<Record<string, string>>([{}, { team: 'web' }, { team: 'data', 'node-role.kubernetes.io/db': '' }]),
  });

const runOutOfCapacity: Operation = ({ cloud, clock, timeline }, rng) => {
  timeline.note('fault', 'EC2 is out of capacity for a while');
  cloud.faults.add({ kind: 'no-capacity' });
  clock.after(rng.between(20 * SECOND, 3 * MINUTE), () => cloud.faults.clear('no-capacity'));
};

export const REPLACEMENT_OPERATIONS: readonly Operation[] = [
  befall,
  befall,
  befall,
  befall,
  befall,
  relabel,
  runOutOfCapacity,
];
