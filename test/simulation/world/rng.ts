export interface Rng {
  /** From 0 up to 1. */
  next(): number;
  chance(probability: number): boolean;
  /** A whole number, both ends included. */
  between(least: number, most: number): number;
  pick<T>(items: readonly T[]): T | undefined;
  text(length: number): string;
}

/** A counter through a 32-bit mixing function. Each purpose has its own stream, so that one does not shift another. */
export function seededRng(seed: number, purpose: string): Rng {
  let counter = [...purpose].reduce((state, letter) => mix(state + letter.charCodeAt(0)), mix(seed));
  const next = (): number => {
    counter = (counter + 0x9e3779b9) | 0;
    return mix(counter) / 2 ** 32;
  };
  const between = (least: number, most: number): number => least + Math.floor(next() * (most - least + 1));
  return {
    next,
    between,
    chance: (probability) => probability > 0 && next() < probability,
    pick: (items) => items[between(0, items.length - 1)],
    text: (length) => Array.from({ length }, () => between(0, 35).toString(36)).join(''),
  };
}

function mix(value: number): number {
  const once = Math.imul(value ^ (value >>> 16), 0x85ebca6b);
  const twice = Math.imul(once ^ (once >>> 13), 0xc2b2ae35);
  return (twice ^ (twice >>> 16)) >>> 0;
}
