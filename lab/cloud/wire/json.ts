import { AwsError } from '../errors.ts';
import { type Protocol, REQUEST_ID, type WireResponse } from './protocol.ts';

export function jsonError({ code, message, status }: AwsError): WireResponse {
  const response = json(status, { __type: code, message, Message: message });
  return { ...response, headers: { ...response.headers, 'x-amzn-errortype': code } };
}

export const jsonProtocol: Protocol = {
  read({ headers, body }) {
    const target = Object.entries(headers).find(([name]) => name.toLowerCase() === 'x-amz-target')?.[1] ?? '';
    try {
      return { action: target.replace(/^.*\./, ''), input: { ...JSON.parse(body || '{}') } };
    } catch {
      throw new AwsError('SerializationException', 'The request body is not JSON.');
    }
  },
  success: (_, result) => json(200, result),
  error: jsonError,
  failures: {
    denied: ['AccessDeniedException', 400],
    throttled: ['ThrottlingException', 400],
    internal: ['InternalServerError', 500],
    invalid: ['ValidationException', 400],
    badToken: ['InvalidNextToken', 400],
  },
};

function json(status: number, value: object): WireResponse {
  const headers = { 'content-type': 'application/x-amz-json-1.1', 'x-amzn-requestid': REQUEST_ID };
  return { status, headers, body: JSON.stringify(value) };
}
