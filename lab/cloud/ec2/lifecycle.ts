import type { Cancel } from '../../../shared/core/clock.ts';
import { describeError } from '../../../shared/core/errors.ts';
import type { Context } from '../context.ts';
import { AwsError } from '../errors.ts';
import type { Machine } from '../hardware.ts';
import {
  type Attributes,
  HEALTHY,
  type Instance,
  type InstanceState,
  isTerminal,
  requireCapacity,
} from './instance.ts';
import { MachineQueue } from './machine-queue.ts';

export interface LifecycleObserver {
  entered(instance: Instance): void;
  checked(instance: Instance): void;
  booted(instance: Instance, machine: Machine): void;
}

const MAX_TIMER = 2 ** 31 - 1;

/** Moves one instance through EC2's states, and boots or stops its machine to match. */
export class InstanceLifecycle {
  instance: Instance;
  readonly #context: Context;
  readonly #observer: LifecycleObserver;
  readonly #machine: MachineQueue;
  #cancelStep?: Cancel;
  #cancelCheck?: Cancel;
  #cancelRetirement?: Cancel;

  constructor(context: Context, observer: LifecycleObserver, instance: Instance, boot: Promise<Machine>) {
    this.instance = instance;
    this.#context = context;
    this.#observer = observer;
    this.#machine = new MachineQueue(boot, (error) => {
      this.#update({ failure: describeError(error) });
      context.clock.after(0, () => this.terminate());
    });
  }

  begin(): void {
    this.#powerUp(() => undefined);
  }

  stop(): void {
    const { id, state, isSpot } = this.instance;
    if (state === 'stopping' || state === 'stopped') return;
    this.#require('running', 'stopped');
    if (isSpot) throw new AwsError('UnsupportedOperation', `The one-time Spot Instance '${id}' cannot be stopped.`);
    this.#powerDown('stopping');
    this.#machine.operate(
      (machine) => machine.powerOff(),
      () => this.#step(this.#context.timings.termination, () => this.#enter('stopped')),
    );
  }

  start(): void {
    const { state, zone } = this.instance;
    if (state === 'pending' || state === 'running') return;
    this.#require('stopped', 'started');
    requireCapacity(this.#context.faults, zone);
    this.#update({ launchedAt: this.#context.clock.now() });
    this.#powerUp((machine) => machine.powerOn());
  }

  /** The state stays `running` throughout. */
  reboot(): void {
    const { id, state, hang, isRebooting } = this.instance;
    if (state !== 'running') throw new AwsError('IncorrectState', `Cannot reboot instance ${id}, which is ${state}.`);
    if (isRebooting || hang === 'host') return;
    this.#update({ isRebooting: true });
    this.#step(hang ? this.#context.timings.forcedReboot : 0, () =>
      this.#machine.operate(
        (machine) => machine.powerOff().then(() => machine.powerOn()),
        (machine) => {
          this.#cancelCheck?.();
          this.#observer.checked(this.#update(HEALTHY));
          this.#observer.booted(this.instance, machine);
        },
      ),
    );
  }

  hang(hang: NonNullable<Instance['hang']>): void {
    const { clock, timings } = this.#context;
    this.#require('running', 'hung');
    this.#cancelStep?.();
    this.#cancelCheck?.();
    this.#update({ hang, isRebooting: false });
    this.#machine.operate((machine) => machine.freeze());
    this.#cancelCheck = clock.after(timings.statusCheck, () =>
      this.#observer.checked(this.#update({ isImpaired: true })),
    );
  }

  retireAt(retiresAt: number): void {
    const { clock } = this.#context;
    this.#require('running', 'retired');
    this.#update({ retiresAt });
    const wait = (): void => {
      const left = retiresAt - clock.now();
      if (left > 0) this.#cancelRetirement = clock.after(Math.min(left, MAX_TIMER), wait);
      else if (this.instance.isSpot) this.terminate();
      else this.stop();
    };
    this.#cancelRetirement?.();
    wait();
  }

  modify(attributes: Attributes): void {
    this.instance = { ...this.instance, ...attributes };
  }

  terminate(): void {
    if (isTerminal(this.instance)) return;
    this.#powerDown('shutting-down');
    // The address is free only when no machine holds it.
    void this.#machine.destroy().then(() =>
      this.#step(this.#context.timings.termination, () => {
        this.#update({ address: undefined });
        this.#enter('terminated');
      }),
    );
  }

  #powerUp(work: (machine: Machine) => Promise<void> | undefined): void {
    this.#machine.operate(work, (machine) => this.#observer.booted(this.instance, machine));
    this.#enter('pending');
    this.#step(this.#context.timings.launch, () => this.#enter('running'));
  }

  #powerDown(state: InstanceState): void {
    this.#cancelStep?.();
    this.#cancelCheck?.();
    this.#cancelRetirement?.();
    this.#update({ ...HEALTHY, retiresAt: undefined });
    this.#enter(state);
  }

  #require(state: InstanceState, verb: string): void {
    if (this.instance.state === state) return;
    const message = `The instance '${this.instance.id}' is not in a state from which it can be ${verb}.`;
    throw new AwsError('IncorrectInstanceState', message);
  }

  #step(delay: number, step: () => void): void {
    this.#cancelStep = this.#context.clock.after(delay, step);
  }

  #enter(state: InstanceState): void {
    this.#observer.entered(this.#update({ state }));
  }

  #update(change: Partial<Instance>): Instance {
    this.instance = { ...this.instance, ...change };
    return this.instance;
  }
}
