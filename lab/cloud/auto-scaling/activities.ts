import type { Context } from '../context.ts';

export interface Activity {
  readonly id: string;
  /** Counts up from the group's first. */
  readonly number: number;
  readonly description: string;
  readonly cause: string;
  readonly startedAt: number;
  status: 'InProgress' | 'MidLifecycleAction' | 'MidTerminatingLifecycleAction' | Outcome;
  message?: string;
  endedAt?: number;
}

type Outcome = 'Successful' | 'Failed' | 'Cancelled';

const MAX_ACTIVITIES = 5000;

export class Activities {
  readonly #context: Context;
  readonly #all: Activity[] = [];
  #count = 0;
  #resizes: string[] = [];

  constructor(context: Context) {
    this.#context = context;
  }

  /** A resize has no activity. It appears in the cause of the next activity. */
  noteResize(request: string, from: number, to: number): void {
    if (from === to) return;
    this.#resizes.push(this.#dated(`a user request ${request} changing the desired capacity from ${from} to ${to}`));
  }

  begin(description: string, reason: string): Activity {
    const startedAt = this.#context.clock.now();
    const cause = [...this.#resizes, this.#dated(reason)].join('  ');
    this.#resizes = [];
    const id = this.#context.ids.uuid();
    const activity: Activity = { id, number: ++this.#count, description, cause, startedAt, status: 'InProgress' };
    if (this.#all.push(activity) > MAX_ACTIVITIES) this.#all.shift();
    return activity;
  }

  end(activity: Activity, status: Outcome, message?: string): void {
    if (activity.endedAt !== undefined) return;
    Object.assign(activity, { status, message, endedAt: this.#context.clock.now() });
  }

  newestFirst(): Activity[] {
    return this.#all.map((activity) => ({ ...activity })).reverse();
  }

  #dated(text: string): string {
    return `At ${new Date(this.#context.clock.now()).toISOString().replace(/\.\d+/, '')} ${text}.`;
  }
}
