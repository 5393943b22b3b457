import type { Context } from './context.ts';

/** The old values that an eventually consistent service still returns under the fault `lagging-reads`. */
export class StaleReads<T> {
  readonly #context: Pick<Context, 'clock' | 'faults'>;
  /** Oldest first. */
  #shown: { readonly key: string; readonly until: number; readonly value: T }[] = [];

  constructor(context: Pick<Context, 'clock' | 'faults'>) {
    this.#context = context;
  }

  /** Takes the value from before a change. */
  keep(key: string, value: T): void {
    const { clock, faults } = this.#context;
    const fault = faults.trigger('lagging-reads');
    if (fault) this.#shown.push({ key, until: clock.now() + fault.delay, value });
  }

  /** Undefined once reads have caught up. */
  shown(key: string): T | undefined {
    this.#shown = this.#shown.filter(({ until }) => this.#context.clock.now() < until);
    return this.#shown.find((each) => each.key === key)?.value;
  }
}
