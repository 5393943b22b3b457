import { cutoffAt } from '../../../shared/clients/timeout.ts';

/** The adapters' way to an account of the lab's model. */
export function awsOf({ clock }, clients) {
  return { cutoff: cutoffAt(clock), client: (kind) => Object.values(clients).find((each) => each instanceof kind) };
}
