/** Whether Muster may disrupt something now. Every pause and every hold is checked here. */

import { howToResume } from '../api/viewer.ts';
import type { Pause } from '../store/table/pauses.ts';
import { type Plan, waitFor } from './plan.ts';

export function waitForResume(subject: string, what: string, pause: Pause): Plan<never> {
  return waitFor(subject, 'paused', `${what} waits for "${howToResume(pause)}" (paused: ${pause.reason})`);
}
