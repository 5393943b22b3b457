/** STS. Muster relies on it to identify a request's signer, so signatures are verified. */
import { randomBytes } from 'node:crypto';
import { HOUR, MINUTE } from '../../shared/core/clock.ts';
import { ACCOUNT, arn, REGION } from '../cloud/account.ts';
import { AwsError, invalid, unsupported } from '../cloud/errors.ts';
import type { Caller, Iam } from '../cloud/iam/iam.ts';
import type { WireResponse } from '../cloud/wire/protocol.ts';
import { parseQuery, queryResponse } from '../cloud/wire/query.ts';
import { SECRET_KEY } from '../containment.ts';
import { sha256, signatureOf, signedAt } from './signatures.ts';

interface StsRequest {
  readonly headers: Readonly<Record<string, string | string[] | undefined>>;
  readonly body: string;
}

const AUTHORIZATION =
  /^AWS4-HMAC-SHA256 Credential=\w+\/(?<scope>[^,]+), ?SignedHeaders=(?<names>[^,]+), ?Signature=(?<signature>\w+)$/;
const SIGNATURE_LIFE = 15 * MINUTE;

export function callSts(iam: Iam, caller: Caller, request: StsRequest, now: number): WireResponse {
  verify(request, caller.session?.secret ?? SECRET_KEY, now);
  const { Action, RoleArn, RoleSessionName } = parseQuery(request.body);
  if (Action === 'GetCallerIdentity') return queryResponse(Action, { ...identityOf(caller), Account: ACCOUNT });
  if (Action !== 'AssumeRole') throw unsupported(`sts:${Action}`);

  const name = String(RoleSessionName ?? '');
  if (!/^[\w+=,.@-]{2,64}$/.test(name)) throw invalid('roleSessionName failed to satisfy its constraint');
  const roleArn = String(RoleArn).replace(/:role\/.*\//, ':role/');
  // Only the operator is let in, and only to a role that trusts the account.
  if (caller.roleArn || !iam.trusts(roleArn, arn('iam', 'root'))) {
    const message = `${identityOf(caller).Arn} is not authorized to perform: sts:AssumeRole on resource: ${RoleArn}`;
    throw new AwsError('AccessDenied', message, 403);
  }
  const key = `ASIA${randomBytes(8).toString('hex').toUpperCase()}`;
  const [secret, token] = [randomBytes(30).toString('base64'), randomBytes(300).toString('base64')];
  const assumed = { name, roleArn, session: { secret, token, expiresAt: now + HOUR } };
  iam.sessions.set(key, assumed);
  const { Arn, UserId } = identityOf(assumed);
  const Expiration = new Date(assumed.session.expiresAt).toISOString();
  return queryResponse(Action, {
    Credentials: { AccessKeyId: key, SecretAccessKey: secret, SessionToken: token, Expiration },
    AssumedRoleUser: { Arn, AssumedRoleId: UserId },
  });
}

/** The person whose temporary key this is, if it is one. */
export function sessionOf(
  iam: Iam,
  key: string,
  { headers }: Pick<StsRequest, 'headers'>,
  now: number,
): Caller | undefined {
  const caller = iam.sessions.get(key);
  if (!caller?.session || caller.session.token !== headers['x-amz-security-token']) return undefined;
  if (now > caller.session.expiresAt) throw new AwsError('ExpiredToken', 'The security token has expired', 403);
  return caller;
}

function identityOf({ name, roleArn }: Caller): { Arn: string; UserId: string } {
  const id = sha256(roleArn ?? name)
    .slice(0, 17)
    .toUpperCase();
  if (!roleArn) return { Arn: arn('iam', `user/${name}`), UserId: `AIDA${id}` };
  return { Arn: arn('sts', `assumed-role/${roleArn.split('/').at(-1)}/${name}`), UserId: `AROA${id}:${name}` };
}

/** Signature Version 4, in its form for headers. */
function verify({ headers, body }: StsRequest, secret: string, now: number): void {
  const { scope = '', names = '', signature } = AUTHORIZATION.exec(String(headers.authorization))?.groups ?? {};
  const date = String(headers['x-amz-date']);
  const refuse = (message: string): AwsError => new AwsError('SignatureDoesNotMatch', message, 403);
  if (scope !== `${date.slice(0, 8)}/${REGION}/sts/aws4_request`) throw refuse('The credential has the wrong scope');
  if (!names.split(';').includes('host')) throw refuse("'Host' must be a signed header");
  if (!(Math.abs(now - signedAt(date)) <= SIGNATURE_LIFE)) throw refuse('Signature expired, or not yet current');

  const lines = names.split(';').map((name) => `${name}:${headers[name] ?? ''}`);
  const expected = signatureOf(['POST', '/', '', ...lines, '', names, sha256(body)], { secret, date, scope });
  if (signature !== expected) throw refuse('This is not the request that was signed');
}
