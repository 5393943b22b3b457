import { describeError } from './errors.ts';

/** A source that did not answer. It is never mistaken for an empty answer. */
export interface Unknown {
  readonly unknown: string;
}

export type Observed<T> = T | Unknown;

export function isUnknown<T>(value: Observed<T>): value is Unknown {
  return typeof value === 'object' && value !== null && 'unknown' in value;
}

export async function observe<T>(source: string, read: () => Promise<T>): Promise<Observed<T>> {
  try {
    return await read();
  } catch (error) {
    return { unknown: `${source} did not answer (${describeError(error)})` };
  }
}

/** Use this only to decide what else to read. A decision to act must handle the unknown case itself. */
export function knownOrNone<T>(list: Observed<readonly T[]>): readonly T[] {
  return isUnknown(list) ? [] : list;
}
