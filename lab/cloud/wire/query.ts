import { z } from 'zod';
import type { AwsError } from '../errors.ts';
import { type Protocol, REQUEST_ID, type WireResponse } from './protocol.ts';
import { element } from './xml.ts';

type Tree = Map<string, Tree | string>;

/** Turns `A.member.1.B=x`, and EC2's `A.1.B=x`, into `{ A: [{ B: 'x' }] }`. `Action` and `Version` are among the fields. */
export function parseQuery(body: string): Record<string, unknown> {
  const root: Tree = new Map();
  for (const [name, value] of new URLSearchParams(body)) {
    const path = name.replace(/\.member(?=\.\d)/g, '').split('.');
    const leaf = path.pop() ?? '';
    path.reduce(branch, root).set(leaf, value);
  }
  return fieldsOf(root);
}

export function queryResponse(action: string, result: object = {}): WireResponse {
  const response = { [`${action}Result`]: result, ResponseMetadata: { RequestId: REQUEST_ID } };
  return xml(200, element(`${action}Response`, response));
}

export function queryError({ code, message, status }: AwsError): WireResponse {
  const error = { Type: status < 500 ? 'Sender' : 'Receiver', Code: code, Message: message };
  return xml(status, element('ErrorResponse', { Error: error, RequestId: REQUEST_ID }));
}

/** An empty list is sent as an empty string, or not at all. */
export function listOf<T>(item: z.ZodType<T>, most = Number.MAX_SAFE_INTEGER): z.ZodType<T[]> {
  return z.preprocess((value) => value || [], z.array(item).max(most)).default([]);
}

export const queryProtocol: Protocol = {
  read({ body }) {
    const { Action, Version: _, ...input } = parseQuery(body);
    return { action: String(Action), input };
  },
  success: queryResponse,
  error: queryError,
  failures: {
    denied: ['AccessDenied', 403],
    throttled: ['Throttling', 400],
    internal: ['InternalFailure', 500],
    invalid: ['ValidationError', 400],
    badToken: ['InvalidNextToken', 400],
  },
};

export const ec2Protocol: Protocol = {
  read: queryProtocol.read,
  success: (action, result) => xml(200, element(`${action}Response`, { requestId: REQUEST_ID, ...result }, 'item')),
  error: ({ code, message, status }) =>
    xml(status, element('Response', { Errors: { Error: { Code: code, Message: message } }, RequestID: REQUEST_ID })),
  failures: {
    denied: ['UnauthorizedOperation', 403],
    throttled: ['RequestLimitExceeded', 503],
    internal: ['InternalError', 500],
    invalid: ['InvalidParameterValue', 400],
    badToken: ['InvalidPaginationToken', 400],
  },
};

function xml(status: number, body: string): WireResponse {
  return { status, headers: { 'content-type': 'text/xml', 'x-amzn-requestid': REQUEST_ID }, body };
}

function branch(tree: Tree, key: string): Tree {
  const existing = tree.get(key);
  if (existing instanceof Map) return existing;
  const created: Tree = new Map();
  tree.set(key, created);
  return created;
}

function fieldsOf(tree: Tree): Record<string, unknown> {
  return Object.fromEntries([...tree].map(([key, value]) => [key, plain(value)]));
}

function plain(value: Tree | string): unknown {
  if (typeof value === 'string') return value;
  // An object lists its integer keys in ascending order, whatever order they came in.
  return value.has('1') ? Object.values(fieldsOf(value)) : fieldsOf(value);
}
