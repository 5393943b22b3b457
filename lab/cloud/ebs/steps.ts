import { SECOND } from '../../../shared/core/clock.ts';
import type { Context } from '../context.ts';
import { AwsError } from '../errors.ts';
import type { FaultKind } from '../faults.ts';

export const RECHECK = SECOND;

export function requireZone({ faults }: Context, zone: string): void {
  if (faults.trigger('ebs-outage', { zone })) {
    throw new AwsError('Unavailable', 'The service is unavailable. Please try again shortly.', 503);
  }
}

/** Takes a step after its delay, or as soon after it as no fault holds the zone up. */
export function stepIn(
  context: Context,
  zone: string,
  delay: number,
  step: () => void,
  heldBy: readonly FaultKind[] = ['ebs-outage'],
): void {
  context.clock.after(delay, () => {
    if (heldBy.some((kind) => context.faults.trigger(kind, { zone }))) stepIn(context, zone, RECHECK, step, heldBy);
    else step();
  });
}
