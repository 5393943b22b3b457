/** Whether Muster may disrupt something now. Every pause and every hold is checked here. */
import { howToResume } from '../api/viewer.ts';
import type { Node } from '../clients/kubernetes/types.ts';
import { HOLD_ANNOTATION } from '../core/names.ts';
import { type Pause, pauseOn } from '../store/table/pauses.ts';
import { type Step, waitFor } from './plan.ts';

interface Disruption {
  /** The subject of the resulting wait. */
  readonly subject: string;
  /** Like `its drain`. */
  readonly what: string;
  /** Without one, only a pause of the whole cluster counts. */
  readonly group?: string;
  /** Set only for a voluntary replacement, which the Node's hold annotation can block. */
  readonly node?: Node;
}

type Paused = { readonly pauses: readonly Pause[] };

/** The wait that blocks the disruption, or undefined when it may go ahead. */
export function blockIfPausedOrHeld({ pauses }: Paused, { subject, what, group, node }: Disruption): Step<never> {
  const pause = pauseOn(pauses, group);
  if (pause) return waitFor(subject, 'paused', `${what} waits for "${howToResume(pause)}" (paused: ${pause.reason})`);
  if (!node || !(HOLD_ANNOTATION in node.annotations)) return undefined;
  return waitFor(subject, 'replacement-held', `${what} waits, since its Node has the annotation ${HOLD_ANNOTATION}`);
}

export function mayDisrupt(world: Paused, group: string, node?: Node): boolean {
  return !blockIfPausedOrHeld(world, { subject: group, what: '', group, node });
}
