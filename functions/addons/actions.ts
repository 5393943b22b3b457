import type { ChartSpec } from '../../shared/spec/spec.ts';
import type { AddonJob, AddonRecord, Declaration, Inventory } from '../../shared/store/table/addons.ts';

/** One try at bringing an add-on to the state that the hash stands for. */
export interface Attempt {
  readonly subject: string;
  readonly hash: string;
  readonly record: AddonRecord;
  readonly epoch?: number;
  /** When it was asked to be applied again, if that has not been done yet. */
  readonly requestedAt?: number;
}

export interface InstallNetwork extends Attempt {
  readonly kind: 'install-chart';
  readonly chart: ChartSpec;
  /** It is installed, but some of its objects have been deleted. */
  readonly isRepair: boolean;
}

export interface ApplyAddon extends Attempt {
  readonly kind: 'apply-addon';
  readonly declaration: Declaration;
  readonly held?: Inventory;
  /** Whatever one of these names is not removed. */
  readonly wanted: readonly Declaration[];
}

export interface RemoveAddon extends Attempt {
  readonly kind: 'remove-addon';
  readonly held?: Inventory;
  readonly wanted: readonly Declaration[];
}

/** As an action of the lane, it starts the job that carries it out. */
export type Task = InstallNetwork | ApplyAddon | RemoveAddon;

/** Sends a job's message again, in case that was lost or its invocation has died. */
export interface WakeJob {
  readonly kind: 'wake-job';
  readonly subject: string;
  readonly isRoutine: true;
  readonly job: AddonJob;
}

export type AddonAction = Task | WakeJob;
