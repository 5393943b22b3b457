/** Verifies the signature of a presigned address, as S3 does. */
import { DAY, SECOND } from '../../../shared/core/clock.ts';
import { AwsError } from '../../cloud/errors.ts';
import { SECRET_KEY } from '../../containment.ts';
import { signatureOf, signedAt } from '../signatures.ts';
import type { S3Request } from './operations.ts';

const MAX_LIFE = 7 * DAY;

/** `path` is as it was sent. */
export function verifyPresigned(request: S3Request, path: string, now: number): void {
  const { query } = request;
  const life = Number(query.get('X-Amz-Expires')) * SECOND;
  if (!(life > 0 && life <= MAX_LIFE)) {
    throw new AwsError('AuthorizationQueryParametersError', 'X-Amz-Expires must be from 1 second to a week');
  }
  const date = query.get('X-Amz-Date') ?? '';
  const scope = (query.get('X-Amz-Credential') ?? '').split('/').slice(1).join('/');
  if (query.get('X-Amz-Signature') !== signatureOf(canonical(request, path), { secret: SECRET_KEY, date, scope })) {
    throw new AwsError('SignatureDoesNotMatch', 'This is not the request that was signed', 403);
  }
  if (!(now <= signedAt(date) + life)) throw new AwsError('AccessDenied', 'Request has expired', 403);
}

/** Signature Version 4, in its form for query strings. */
function canonical({ method, query, headers }: S3Request, path: string): string[] {
  const names = query.get('X-Amz-SignedHeaders') ?? '';
  const parameters = [...query.keys()].filter((name) => name !== 'X-Amz-Signature').sort();
  return [
    method,
    path,
    parameters.map((name) => `${encode(name)}=${encode(query.get(name) ?? '')}`).join('&'),
    ...names.split(';').map((name) => `${name}:${headers[name] ?? ''}`),
    '',
    names,
    'UNSIGNED-PAYLOAD',
  ];
}

function encode(text: string): string {
  return encodeURIComponent(text).replace(/[!'()*]/g, (mark) => `%${mark.charCodeAt(0).toString(16).toUpperCase()}`);
}
