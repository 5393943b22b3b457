/** One line that names an error and the causes beneath it. */
export function describeError(error: unknown): string {
  if (!(error instanceof Error)) return String(error);
  const named = ['Error', 'TypeError'].includes(error.name) ? error.message : `${error.name}: ${error.message}`;
  return error.cause === undefined ? named : `${named}: ${describeError(error.cause)}`;
}

export function isErrorNamed(error: unknown, ...names: string[]): error is Error {
  return error instanceof Error && names.includes(error.name);
}
