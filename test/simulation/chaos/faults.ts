/** What may go wrong around the lanes. Each fault ends by itself, and all end when the storm does. */
import type { FaultInput } from '../../../lab/cloud/faults.ts';
import { type Cancel, MINUTE, SECOND } from '../../../shared/core/clock.ts';
import type { Simulation } from '../simulation.ts';
import { instances } from '../world/actual-state.ts';
import { named } from '../world/aws/table.ts';
import type { Dice } from '../world/rng.ts';
import type { Call, Fate } from '../world/wire.ts';

/** Begins the fault, and answers with what ends it. */
export type Fault = (simulation: Simulation, dice: Dice) => Cancel;

/** Changes after which the world and the table disagree until the next write. */
const TURNING_POINTS = ['authorities.label', 'ssm.SendCommand', 'autoscaling.CompleteLifecycleAction'];

const rate = (dice: Dice, most = 1): number => most * (dice.chance(0.4) ? 1 : dice.next());

function inCloud(make: (dice: Dice) => FaultInput): Fault {
  return ({ cloud }, dice) => {
    const fault = make(dice);
    cloud.faults.add(fault);
    return () => cloud.faults.clear(fault.kind);
  };
}

function onWire(fate: Fate, most: number, strikes: (call: Call) => boolean = () => true): Fault {
  return ({ wire }, dice) => {
    const chance = rate(dice, most);
    return wire.meddle((call) => (strikes(call) && dice.chance(chance) ? fate : undefined));
  };
}

function outage(...services: string[]): Fault {
  return ({ wire }, dice) => {
    const fate = dice.chance(0.5) ? 'refused' : 'unanswered';
    return wire.meddle(({ service }) => (services.includes(service) ? fate : undefined));
  };
}

/** Strikes once, at a call of any kind or at one that changes something outside the table. */
function once(strike: (call: Call, simulation: Simulation, dice: Dice) => Fate | undefined): Fault {
  return (simulation, dice) => {
    const isAimed = dice.chance(0.6);
    let spared = dice.between(0, isAimed ? 8 : 100);
    return simulation.wire.meddle((call) => {
      if (isAimed && (!call.isWrite || call.service === 'leases' || call.service === 'table')) return undefined;
      return spared-- === 0 ? strike(call, simulation, dice) : undefined;
    });
  };
}

/** The holder of a lease stalls for longer than the lease lasts, and then goes on. */
const stall = once(({ process }, { timeline }, dice) => {
  timeline.note(process.name, 'freezes');
  process.freeze(dice.between(20 * SECOND, 100 * SECOND));
  return undefined;
});

/** The holder of a lease cannot renew it, though it can still reach everything else. */
const cutOffFromLease: Fault = ({ wire, functions }, dice) => {
  const victim = dice.pick(functions.running());
  return wire.meddle(({ process, service }) => (process === victim && service === 'leases' ? 'unanswered' : undefined));
};

const conflicts: Fault = ({ storage }, dice) => {
  storage.refusal = () =>
    dice.chance(0.3) ? named('TransactionConflictException', 'a transaction is ongoing') : undefined;
  return () => {
    storage.refusal = undefined;
  };
};

/** Auto Scaling leaves an instance out, and EC2 may at the same time. */
const unlist: Fault = (simulation, dice) => {
  const id = dice.pick(instances(simulation))?.id ?? '';
  simulation.unlisted.add(id);
  const endShortAnswers = FAULTS['short answers']?.(simulation, dice);
  return () => {
    simulation.unlisted.delete(id);
    endShortAnswers?.();
  };
};

const apiDown: Fault = ({ network }) => {
  network.isApiDown = true;
  return () => {
    network.isApiDown = false;
  };
};

const brokenChart: Fault = ({ helm }) => {
  helm.failure = 'the repository cannot be reached';
  return () => {
    helm.failure = undefined;
  };
};

export const FAULTS: Readonly<Record<string, Fault>> = {
  'lost events': inCloud((dice) => ({ kind: 'drop-events', rate: rate(dice) })),
  'repeated events': inCloud((dice) => ({ kind: 'repeat-events', rate: rate(dice) })),
  'late and reordered events': inCloud((dice) => ({ kind: 'delay-events', rate: rate(dice), delay: 2 * MINUTE })),
  'a function killed before a call': once(() => 'killed-before'),
  'a function killed after a call': once(() => 'killed-after'),
  'functions killed now and then': onWire('killed-after', 0.15, (call) => call.isWrite && call.service !== 'leases'),
  'a stalled function': stall,
  'a lease that cannot be renewed': cutOffFromLease,
  'lost answers': onWire('answer-lost', 0.3, (call) => call.isWrite),
  'functions killed at one kind of change': (simulation, dice) => {
    const fatal = dice.pick(TURNING_POINTS);
    return onWire('killed-after', 0.7, ({ name }) => name === fatal)(simulation, dice);
  },
  'lost answers to SendCommand': onWire('answer-lost', 0.8, ({ name }) => name === 'ssm.SendCommand'),
  'server errors after the effect': inCloud((dice) => ({ kind: 'lose-answers', rate: rate(dice, 0.3) })),
  'slow answers': onWire('slow', 0.1),
  'refused connections': onWire('refused', 0.1),
  'conflicts in the table': conflicts,
  throttling: inCloud((dice) => ({ kind: 'throttle', rate: rate(dice, 0.3) })),
  'stale answers': inCloud((dice) => ({ kind: 'stale-answers', rate: rate(dice) })),
  'lagging reads': inCloud((dice) => ({ kind: 'lagging-reads', delay: dice.between(100, 5 * SECOND) })),
  'short answers': inCloud((dice) => ({ kind: 'short-answers', rate: rate(dice) })),
  'small pages': inCloud((dice) => ({ kind: 'small-pages', rate: rate(dice) })),
  'an unlisted instance': unlist,
  'late commands': inCloud((dice) => ({
    kind: 'late-commands',
    rate: rate(dice),
    delay: dice.between(0, 150) * SECOND,
  })),
  'repeated commands': inCloud((dice) => ({ kind: 'repeat-commands', rate: rate(dice) })),
  'slow agents': inCloud((dice) => ({ kind: 'slow-agent', delay: dice.between(10, 300) * SECOND })),
  'slow targets': inCloud((dice) => ({ kind: 'slow-targets', delay: dice.between(10, 180) * SECOND })),
  'no hook after an abandoned launch': inCloud(() => ({ kind: 'no-hook-after-abandon' })),
  'launches that can be cancelled': inCloud(() => ({ kind: 'cancel-launches' })),
  'no hook after Standby': inCloud(() => ({ kind: 'no-hook-after-standby' })),
  'Standby that counts towards the maximum': inCloud(() => ({ kind: 'standby-fills-maximum' })),
  'an API that the functions cannot reach': outage('kubernetes', 'helm'),
  'an API that nobody can reach': apiDown,
  'an etcd that cannot be reached': outage('etcd'),
  'an AWS service that cannot be reached': (simulation, dice) => {
    const services = [
      'autoscaling',
      'ec2',
      'ssm',
      'elasticloadbalancing',
      'table',
      'stack',
      'authorities',
      'snapshots',
      'archive',
    ];
    return outage(dice.pick(services) ?? '')(simulation, dice);
  },
  'a chart that cannot be fetched': brokenChart,
};
