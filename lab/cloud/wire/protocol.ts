import type { AwsError } from '../errors.ts';

export interface WireRequest {
  /** The name that the request was signed for, such as `autoscaling`. */
  readonly service: string;
  readonly headers: Readonly<Record<string, string>>;
  readonly body: string;
}

export interface WireResponse {
  readonly status: number;
  readonly headers: Record<string, string>;
  readonly body: string;
}

export interface Protocol {
  read(request: WireRequest): { action: string; input: object };
  success(action: string, result: object): WireResponse;
  error(error: AwsError): WireResponse;
  /** Each family of services has its own codes for the same failures. */
  readonly failures: Readonly<Record<Failure, readonly [code: string, status: number]>>;
}

export type Failure = 'denied' | 'throttled' | 'internal' | 'invalid' | 'badToken';

/** Nothing looks a request up by its id, so all share one. */
export const REQUEST_ID = '00000000-0000-4000-8000-000000000000';
