/** CDK makes a lookup only after a first synthesis, in which a placeholder stands for its value. That one must not throw. */
import { Annotations } from 'aws-cdk-lib';
import type { Construct } from 'constructs';
import { describeError } from '../../shared/core/errors.ts';

/** The placeholders of `valueFromLookup` and `MachineImage.lookup`, and a number that was parsed from the first. */
const PLACEHOLDER = /dummy-value-for-|^ami-1234$|^NaN$/;

function hasPendingLookup(value: unknown): boolean {
  const isPlain = Array.isArray(value) || (value instanceof Object && value.constructor === Object);
  return isPlain ? Object.entries(value).flat().some(hasPendingLookup) : PLACEHOLDER.test(String(value));
}

/** The keys that hold no placeholder. */
export function withoutLookups<T extends object>(options: T): Partial<T> {
  return Object.fromEntries(Object.entries(options).filter((entry) => !hasPendingLookup(entry))) as Partial<T>;
}

/**
 * Where `input` holds a placeholder, an error of `build` becomes an annotation, and `fallback` is used. The `cdk` command
 * then looks the value up and starts again. If there was nothing to look up, the annotation stops the deploy.
 */
export function withLookupFallback<T>(scope: Construct, input: unknown, build: () => T, fallback: () => T): T {
  try {
    return build();
  } catch (error) {
    if (!hasPendingLookup(input)) throw error;
    Annotations.of(scope).addError(describeError(error));
    return fallback();
  }
}

export function unlessLookingUp(scope: Construct, input: unknown, build: () => void): void {
  withLookupFallback(scope, input, build, () => undefined);
}
