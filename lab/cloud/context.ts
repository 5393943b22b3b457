import { type Clock, SECOND } from '../../shared/core/clock.ts';
import type { Faults } from './faults.ts';
import type { Hardware } from './hardware.ts';
import type { Ids } from './ids.ts';

/** How long AWS takes for each step, in milliseconds. */
export interface Timings {
  /** From `pending` to `running`. */
  readonly launch: number;
  /** From a machine's boot to its agent's first contact. */
  readonly agentRegistration: number;
  readonly commandDelivery: number;
  /** From `shutting-down` to `terminated`, and from `stopping` to `stopped`. */
  readonly termination: number;
  /** From registering a target to its first health check. */
  readonly targetRegistration: number;
  /** Until a group sees that one of its instances is dead. */
  readonly deathDetection: number;
  /** From a hang to the status `impaired`. */
  readonly statusCheck: number;
  /** How long a group lets an instance be impaired. */
  readonly impairmentGrace: number;
  /** How long a reboot waits for a hung machine to shut itself down. */
  readonly forcedReboot: number;
  /** Into or out of Standby, and out of a group. */
  readonly standby: number;
  /** From writing a parameter that names an image until it has been checked, and takes effect. */
  readonly imageValidation: number;
  /** From `pending` to `completed`. */
  readonly snapshot: number;
  /** From `creating` to `available`. */
  readonly volumeCreation: number;
  readonly volumeAttachment: number;
  /** Also from an instance's `terminated` until its volumes are free. */
  readonly volumeDetachment: number;
  /** How long a volume is listed as `deleting`. */
  readonly volumeDeletion: number;
}

export const DEFAULT_TIMINGS: Timings = {
  launch: 10,
  agentRegistration: 10,
  commandDelivery: 10,
  termination: 10,
  targetRegistration: 2 * SECOND,
  deathDetection: 2 * SECOND,
  statusCheck: 10 * SECOND,
  impairmentGrace: 30 * SECOND,
  forcedReboot: 2 * SECOND,
  standby: SECOND,
  imageValidation: SECOND / 2,
  snapshot: 10,
  volumeCreation: 10,
  volumeAttachment: 10,
  volumeDetachment: 10,
  volumeDeletion: 10,
};

/** What the modelled services share. */
export interface Context {
  readonly clock: Clock;
  readonly random: () => number;
  readonly hardware: Hardware;
  readonly timings: Timings;
  readonly ids: Ids;
  readonly faults: Faults;
}
