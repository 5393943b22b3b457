/** Tokens are passed apart from the JSON that holds them, so that a quote in one breaks no JSON and the rest can be compressed. */
import { Token, Tokenization } from 'aws-cdk-lib';
import type { Blank } from '../../shared/api/blanks.ts';
import { isMapping } from '../../shared/core/documents.ts';

export interface Tokenized<T> {
  /** With null for each token. */
  readonly rest: T;
  readonly blanks: readonly Blank[];
}

export function extractTokens<T>(value: T): Tokenized<T> {
  const blanks: Blank[] = [];

  function visit(inner: unknown, path: readonly (string | number)[]): unknown {
    if (Token.isUnresolved(inner) || Tokenization.isResolvable(inner)) {
      blanks.push({ Path: JSON.stringify(path), Value: inner, ...(typeof inner === 'number' && { IsNumber: 'true' }) });
      return null;
    }
    if (Array.isArray(inner)) return inner.map((item, index) => visit(item, [...path, index]));
    if (!isMapping(inner)) return inner;
    if (typeof inner.toJSON === 'function') return visit(inner.toJSON(), path);
    const entries = Object.entries(inner).filter(([, item]) => item !== undefined);
    if (entries.some(([key]) => Token.isUnresolved(key))) {
      throw new Error(`${path.join('.')} has a token in a key; only values may hold tokens`);
    }
    return Object.fromEntries(entries.map(([key, item]) => [key, visit(item, [...path, key])]));
  }

  return { rest: visit(value, []) as T, blanks };
}
