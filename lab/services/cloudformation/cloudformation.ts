/** CloudFormation's API, as far as the `cdk` and `aws` commands need it to deploy. */
import { invalid, unsupported } from '../../cloud/errors.ts';
import type { AccessRequest, Iam } from '../../cloud/iam/iam.ts';
import type { WireResponse } from '../../cloud/wire/protocol.ts';
import { parseQuery, queryResponse } from '../../cloud/wire/query.ts';
import type { Stacks } from '../../stack/stacks.ts';
import type { Moto } from '../moto.ts';
import { changeSetOperations } from './change-sets.ts';
import { stackReads } from './reads.ts';
import { stackOperations } from './stack-operations.ts';

export type CloudFormation = (body: string, authorise: (access: AccessRequest) => void) => Promise<WireResponse>;

export function createCloudFormation(stacks: Stacks, iam: Iam, moto: Moto): CloudFormation {
  /** The address is only a name for an object: nothing is sent to its host. */
  async function read(url: string): Promise<string> {
    const { hostname, pathname } = new URL(url);
    const bucket = /^(.+)\.s3[.-]/.exec(hostname)?.[1];
    return moto.callS3('GET', bucket ? `/${bucket}${pathname}` : pathname).catch((error: Error) => {
      throw invalid(`S3 error: ${error.message}`);
    });
  }
  const operations = { ...stackReads(stacks), ...stackOperations(stacks, read), ...changeSetOperations(stacks, read) };

  return async (body, authorise) => {
    const { Action, Version: _version, ...input } = parseQuery(body);
    const [action, stackName] = [String(Action), String(input.StackName ?? '*')];
    const run = Object.hasOwn(operations, action) ? operations[action] : undefined;
    if (!run) throw unsupported(`cloudformation:${action}`);
    authorise({ action: `cloudformation:${action}`, resource: stacks.find(stackName)?.stack.id ?? stackName });
    if (typeof input.RoleARN === 'string') {
      authorise({ action: 'iam:PassRole', resource: input.RoleARN });
      if (!iam.trusts(input.RoleARN, 'cloudformation.amazonaws.com'))
        throw invalid(`Role ${input.RoleARN} is invalid or cannot be assumed`);
    }
    return queryResponse(action, await run(input));
  };
}
