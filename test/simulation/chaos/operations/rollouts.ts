/** Deploys that outdate nodes, and an operator who follows them to the end. */
import { MINUTE, SECOND } from '../../../../shared/core/clock.ts';
import { deploy, deployWorkers } from '../../deploys.ts';
import { roll } from '../../operator.ts';
import type { Simulation } from '../../simulation.ts';
import { inService, instances, isTearingDown, stateOf, waits } from '../../world/actual-state.ts';
import type { Rng } from '../../world/rng.ts';
import type { Operation } from './operation.ts';
import { needsOperator } from './replacements.ts';

export const BROKEN = { commands: { beforeJoin: ['exit 1'] } };
export const [OLDER, NEWER] = ['1.33.4', '1.34.3'];
const supervised = new WeakSet<Simulation>();
/** CloudFormation runs one update at a time. Here the next also waits for a planned rollback. */
const busy = new WeakSet<Simulation>();

function isAtRest({ stackStatus }: Simulation): boolean {
  return stackStatus.endsWith('_COMPLETE');
}

function isFree(simulation: Simulation): boolean {
  return isAtRest(simulation) && !busy.has(simulation);
}

/** `odds` is the chance that it is rolled back, which happens no sooner than `soonest`. */
function deploying(
  odds: number,
  change: (simulation: Simulation, rng: Rng) => () => void,
  soonest = 20 * SECOND,
): Operation {
  return (simulation, rng) => {
    if (!isFree(simulation)) return;
    const { clock } = simulation;
    const takeBack = change(simulation, rng);
    superviseRollouts(simulation);
    if (!rng.chance(odds)) return;
    busy.add(simulation);
    clock.after(soonest + rng.between(0, 160 * SECOND), function whenAtRest() {
      if (!isAtRest(simulation)) return void clock.after(10 * SECOND, whenAtRest);
      busy.delete(simulation);
      takeBack();
    });
  };
}

/** Retries a halt, which the storm alone may have caused, and clears what only a person can. */
export function superviseRollouts(simulation: Simulation): void {
  if (supervised.has(simulation)) return;
  supervised.add(simulation);
  simulation.clock.after(2 * MINUTE, function look() {
    simulation.clock.after(2 * MINUTE, look);
    for (const { subject, reason } of waits(simulation)) {
      if (reason === 'rollout-halted' && !busy.has(simulation)) roll(simulation, subject, 'retry');
      if (reason === 'version-held' && isFree(simulation)) deploy(simulation, { kubernetesVersion: NEWER });
    }
    for (const { id, state } of [...instances(simulation, 'general'), ...instances(simulation, 'second')]) {
      if (/InService|Standby/.test(state) && needsOperator(simulation, id)) simulation.terminate(id);
    }
  });
}

/** Undoing a replacement takes two calls, and too little time for chance alone to come between them. */
function disturbRollback(simulation: Simulation, rng: Rng): void {
  const end = simulation.wire.intercept(({ name, process, args }) => {
    if (name !== 'autoscaling.ExitStandby' || process.lane !== 'reconcile' || isTearingDown(simulation))
      return undefined;
    end();
    const { desired = 0, maxSize = 0 } = simulation.cloud.autoScaling.group('general') ?? {};
    const size = desired + rng.between(1, 2);
    if (rng.chance(0.5) && size < maxSize) return void simulation.scale(size);
    const { 'InstanceIds.member.1': id = '' } = args[0] as Record<string, string>;
    if (rng.chance(0.6) && stateOf(simulation, id) === 'Standby') simulation.terminate(id);
    return 'killed-before';
  });
}

const changeMachines = deploying(0.4, (simulation, rng) =>
  deployWorkers(simulation, { diskSize: rng.between(60, 99) }),
);
const breakWorkers = deploying(
  1,
  (simulation, rng) => {
    disturbRollback(simulation, rng);
    return deployWorkers(simulation, rng.chance(0.5) ? BROKEN : { ...BROKEN, imageId: 'ami-11111111' });
  },
  // The canary has time to fail.
  2 * MINUTE,
);
const breakEveryNode = deploying(1, (simulation) => deploy(simulation, BROKEN));
const addGroupForAWhile = deploying(1, (simulation) => deployWorkers(simulation, { minSize: 1, maxSize: 2 }, 'extra'));
/** Like a stack's rollback, this skips the version checks, so it can come too late. */
function changeEveryNode(simulation: Simulation, rng: Rng): () => void {
  const isOlder = simulation.spec.kubernetesVersion === OLDER;
  return deploy(simulation, isOlder ? { kubernetesVersion: NEWER } : { kubelet: { maxPods: rng.between(60, 99) } });
}

const rollGroup: Operation = (simulation, rng) => {
  roll(simulation, rng.chance(0.2) ? 'control-plane' : 'general');
  superviseRollouts(simulation);
};

export const rollEveryGroup: Operation = (simulation, rng) => {
  simulation.clock.after(rng.between(0, 2 * MINUTE), () => {
    for (const { name, role } of simulation.spec.groups) if (role === 'worker') roll(simulation, name);
  });
  superviseRollouts(simulation);
};

/** A control-plane node joins without being Ready, so this canary fails only after its hook. */
const rollOntoUnhealthyControlPlane: Operation = (simulation) => {
  const { hosts, clock, spec } = simulation;
  if (!spec.network || inService(simulation, 'control-plane').length < 3) return;
  const usual = hosts.profileOf;
  hosts.profileOf = (launch) => {
    if (launch.group !== 'control-plane') return usual(launch);
    hosts.profileOf = usual;
    // Where it has become half of the control plane, Muster leaves it to a person.
    clock.after(15 * MINUTE, () => stateOf(simulation, launch.id) === 'InService' && simulation.terminate(launch.id));
    return { profile: (stage) => (stage === 'ready' ? 'fails' : undefined) };
  };
  roll(simulation, 'control-plane');
  superviseRollouts(simulation);
};

export const ROLLOUT_OPERATIONS: readonly Operation[] = [
  changeMachines,
  changeMachines,
  breakWorkers,
  breakWorkers,
  breakEveryNode,
  deploying(0.4, changeEveryNode),
  deploying(1, changeEveryNode, 4 * MINUTE),
  addGroupForAWhile,
  deploying(1, (simulation) => deployWorkers(simulation, { taints: [{ key: 'only', effect: 'NoExecute' }] })),
  rollGroup,
  rollOntoUnhealthyControlPlane,
  rollOntoUnhealthyControlPlane,
];
