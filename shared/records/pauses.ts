import { type Plan, waitFor } from '../lane/plan.ts';
import { howToResume } from '../status.ts';
import { collection } from './collection.ts';

/** The stop button. It is in the table, so it needs no API and outlasts a deploy. */
export interface Pause {
  /** Absent for the whole cluster. */
  readonly group?: string;
  readonly reason: string;
  readonly at: number;
  /** The caller's ARN. */
  readonly by?: string;
}

export const pauses = collection<Pause>('pause', 1);

/** No group can have this name. */
const WHOLE_CLUSTER = '*';

export function pauseId(group: string | undefined): string {
  return group ?? WHOLE_CLUSTER;
}

/** Without a group, only a pause of the whole cluster counts. */
export function pauseOn(all: readonly Pause[], group?: string): Pause | undefined {
  return all.find((pause) => pause.group === undefined || pause.group === group);
}

export function waitForResume(subject: string, what: string, pause: Pause): Plan<never> {
  return waitFor(subject, 'paused', `${what} waits for "${howToResume(pause)}" (paused: ${pause.reason})`);
}
