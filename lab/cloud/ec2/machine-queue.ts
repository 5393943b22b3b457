import type { Machine } from '../hardware.ts';

/** Runs the operations on one instance's machine one at a time. No method rejects. */
export class MachineQueue {
  readonly #booted: Promise<Machine | undefined>;
  readonly #onFailure: (error: unknown) => void;
  #latest: Promise<unknown>;
  #destroyed?: Promise<unknown>;

  constructor(boot: Promise<Machine>, onFailure: (error: unknown) => void) {
    this.#onFailure = onFailure;
    this.#booted = boot.catch((error: unknown) => void onFailure(error));
    this.#latest = this.#booted;
  }

  /** Calls back when the work is done, unless more has been queued since. */
  operate(work: (machine: Machine) => Promise<void> | undefined, done?: (machine: Machine) => void): void {
    if (this.#destroyed) return;
    const turn = this.#queue(work).then((machine) => {
      if (machine && this.#latest === turn) done?.(machine);
    });
    this.#latest = turn;
  }

  async destroy(): Promise<void> {
    this.#destroyed ??= this.#queue((machine) => machine.destroy());
    this.#latest = this.#destroyed;
    await this.#destroyed;
  }

  async #queue(work: (machine: Machine) => Promise<void> | undefined): Promise<Machine | undefined> {
    await this.#latest;
    const machine = await this.#booted;
    try {
      if (machine) await work(machine);
      return machine;
    } catch (error) {
      this.#onFailure(error);
      return undefined;
    }
  }
}
