/** IAM's calls for one role. With them the operator stands in for IAM Identity Center, which the lab lacks. */
import { z } from 'zod';
import { arn } from '../account.ts';
import { AwsError, orThrow, unsupported } from '../errors.ts';
import { parse } from '../properties.ts';
import type { WireResponse } from '../wire/protocol.ts';
import { parseQuery, queryResponse } from '../wire/query.ts';
import type { AccessRequest, Iam } from './iam.ts';

const inputSchema = z.strictObject({
  RoleName: z.string().regex(/^[\w+=,.@-]{1,64}$/),
  Path: z
    .string()
    .regex(/^\/(.+\/)?$/)
    .default('/'),
  AssumeRolePolicyDocument: z.string().optional(),
  PolicyName: z.string().default(''),
  PolicyDocument: z.string().optional(),
});

export function callIam(iam: Iam, body: string, denialOf: (access: AccessRequest) => string | undefined): WireResponse {
  const { Action, Version: _version, ...fields } = parseQuery(body);
  if (Action !== 'GetRole' && Action !== 'CreateRole' && Action !== 'PutRolePolicy') throw unsupported(`iam:${Action}`);
  const { RoleName, ...input } = parse(inputSchema, fields, Action);
  const Path = iam.pathOf(RoleName) ?? input.Path;
  const Arn = arn('iam', `role${Path}${RoleName}`);
  const denial = denialOf({ action: `iam:${Action}`, resource: Arn });
  if (denial) throw new AwsError('AccessDenied', denial, 403);

  if (Action === 'CreateRole') {
    if (iam.hasRole(RoleName))
      throw new AwsError('EntityAlreadyExists', `Role with name ${RoleName} already exists.`, 409);
    iam.putRole({ name: RoleName, path: Path, trustPolicy: input.AssumeRolePolicyDocument });
  }
  orThrow(iam.pathOf(RoleName), 'NoSuchEntity', `The role with name ${RoleName} cannot be found.`);
  if (Action !== 'PutRolePolicy') return queryResponse(Action, { Role: { RoleName, Path, Arn } });
  iam.putPolicy(RoleName, input.PolicyName, input.PolicyDocument);
  return queryResponse(Action);
}
