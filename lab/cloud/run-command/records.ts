import type { ScriptResult } from '../hardware.ts';
import type { Parameters } from './documents.ts';

/** Run Command's `StatusDetails`, and the coarser `Status` of each. */
export const STATUSES = {
  Pending: 'Pending',
  InProgress: 'InProgress',
  Success: 'Success',
  Failed: 'Failed',
  DeliveryTimedOut: 'TimedOut',
  ExecutionTimedOut: 'TimedOut',
  Undeliverable: 'Failed',
  Terminated: 'Cancelled',
} as const;
export type Detail = keyof typeof STATUSES;

/** Outputs are whole here. They are cut short only on the wire. */
export interface StepResult extends ScriptResult {
  readonly name: string;
  readonly detail: Detail;
  readonly startedAt: number;
  readonly endedAt: number;
}

export interface Invocation {
  readonly commandId: string;
  readonly instanceId: string;
  detail: Detail;
  /** Empty until the invocation ends. */
  steps: readonly StepResult[];
}

export interface Command {
  readonly id: string;
  /** Counts up from the first. */
  readonly number: number;
  readonly documentName: string;
  readonly stepNames: readonly string[];
  readonly comment: string;
  readonly parameters: Parameters;
  readonly requestedAt: number;
  readonly expiresAt: number;
  readonly timeoutSeconds: number;
  readonly maxConcurrency: string;
  readonly maxErrors: string;
  readonly invocations: readonly Invocation[];
}

export function isDone({ detail }: Invocation): boolean {
  return detail !== 'Pending' && detail !== 'InProgress';
}

export function countOf({ invocations }: Command, ...details: Detail[]): number {
  return invocations.filter(({ detail }) => details.includes(detail)).length;
}

/** Only what a script did counts against `MaxErrors`. A failure to deliver does not. */
export function errorCount(command: Command): number {
  return countOf(command, 'Failed', 'ExecutionTimedOut');
}

export function hasTooManyErrors(command: Command): boolean {
  return errorCount(command) > limitOf(command, command.maxErrors);
}

/** Reads a number, or a percentage of the command's instances. */
export function limitOf({ invocations }: Command, limit: string): number {
  return limit.endsWith('%') ? Math.floor((invocations.length * Number.parseInt(limit, 10)) / 100) : Number(limit);
}

export function statusOf(command: Command): (typeof STATUSES)[Detail] {
  const all = command.invocations.length;
  if (countOf(command, 'Pending') === all) return 'Pending';
  if (!command.invocations.every(isDone)) return 'InProgress';
  if (countOf(command, 'DeliveryTimedOut', 'ExecutionTimedOut') === all) return 'TimedOut';
  const hasFailed = hasTooManyErrors(command) || countOf(command, 'Success') === 0;
  return hasFailed ? 'Failed' : 'Success';
}
