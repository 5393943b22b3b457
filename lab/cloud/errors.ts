/** An error that AWS itself would return. */
export class AwsError extends Error {
  readonly code: string;
  readonly status: number;

  constructor(code: string, message: string, status = 400) {
    super(message);
    this.name = code;
    this.code = code;
    this.status = status;
  }
}

export function invalid(message: string): AwsError {
  return new AwsError('ValidationError', message);
}

/** For something that AWS may support and the lab does not model. */
export function unsupported(what: string): AwsError {
  return new AwsError('UnsupportedInLab', `The lab does not support ${what}`);
}

export function orThrow<T>(value: T | undefined, code: string, message: string): T {
  if (value === undefined) throw new AwsError(code, message);
  return value;
}

export function alreadyExists(name: string): AwsError {
  return new AwsError('AlreadyExists', `${name} already exists`);
}
