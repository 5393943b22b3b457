import type { Clock } from '../../../shared/core/clock.ts';

/** All that happened in a run, in order. Two runs from one seed write the same lines. */
export class Timeline {
  readonly entries: { readonly at: number; readonly who: string; readonly text: string }[] = [];
  readonly #clock: Clock;
  readonly #start: number;

  constructor(clock: Clock) {
    this.#clock = clock;
    this.#start = clock.now();
  }

  note(who: string, text: string): void {
    this.entries.push({ at: this.#clock.now(), who, text });
  }

  lines(): string[] {
    return this.entries.map(({ at, who, text }) => {
      const time = new Date(at - this.#start).toISOString().slice(8, 23);
      return `${time.replace(/^01T/, '')}  ${who.padEnd(19)}  ${text}`;
    });
  }
}
