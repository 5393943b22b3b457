import { timeoutsOn } from '../../../shared/clients/timeout.ts';

/** Connects the adapters to an account of the lab's model. */
export function awsOf({ clock }, clients) {
  return {
    withTimeout: timeoutsOn(clock),
    client: (kind) => Object.values(clients).find((each) => each instanceof kind),
  };
}
