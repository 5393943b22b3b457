/** How a command ends, for a program to tell. */

/** The keys are the `code` of an error in JSON. Both they and the numbers are part of the interface. */
export const EXIT_CODES = {
  failed: 1,
  usage: 1,
  changing: 2,
  unhealthy: 3,
  'timed-out': 4,
  'no-such-cluster': 5,
  'could-not-ask': 6,
} as const;

export type FailureCode = keyof typeof EXIT_CODES;

/** Any other error counts as `failed`. */
export class Failure extends Error {
  readonly code: FailureCode;

  constructor(code: FailureCode, message: string) {
    super(message);
    this.code = code;
  }
}

export function codeOf(error: unknown): FailureCode {
  return error instanceof Failure ? error.code : 'failed';
}
