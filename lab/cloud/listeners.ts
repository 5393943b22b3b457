import type { Cancel } from '../../shared/core/clock.ts';

export type Listener<T = void> = (value: T) => void;

export class Listeners<T = void> {
  readonly #listeners = new Set<Listener<T>>();

  add(listener: Listener<T>): Cancel {
    this.#listeners.add(listener);
    return () => void this.#listeners.delete(listener);
  }

  emit(value: T): void {
    for (const listener of [...this.#listeners]) listener(value);
  }
}
