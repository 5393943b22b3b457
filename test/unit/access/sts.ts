/** The lab's STS and IAM, where the SDK's socket would be. */
import { AssumeRoleCommand, STSClient } from '@aws-sdk/client-sts';
import { connectRoles } from '../../../functions/access/permission-sets.ts';
import { AwsError } from '../../../lab/cloud/errors.ts';
import { Faults } from '../../../lab/cloud/faults.ts';
import { callIam } from '../../../lab/cloud/iam/api.ts';
import { Iam } from '../../../lab/cloud/iam/iam.ts';
import { queryError } from '../../../lab/cloud/wire/query.ts';
import { callSts, sessionOf } from '../../../lab/services/sts.ts';
import { clientPool } from '../../../shared/clients/aws/aws.ts';
import { connectSts } from '../../../shared/clients/aws/sts.ts';
import { timeoutsOn } from '../../../shared/clients/timeout.ts';
import { systemClock } from '../../../shared/core/clock.ts';

const iam = new Iam({ clock: systemClock, faults: new Faults(Math.random) });
const requestHandler = {
  async handle(request) {
    const key = /Credential=(\w+)/.exec(request.headers.authorization)[1];
    const reply = ({ status, headers, body }) => ({
      response: { statusCode: status, headers, body: Buffer.from(body) },
    });
    try {
      if (request.headers.authorization.includes('/iam/')) return reply(callIam(iam, request.body, () => undefined));
      const caller = key === 'AKIANOBODY' ? { name: 'operator' } : sessionOf(iam, key, request, Date.now());
      if (!caller) throw new AwsError('InvalidClientTokenId', 'The security token is invalid.', 403);
      return reply(callSts(iam, caller, request, Date.now()));
    } catch (error) {
      return reply(queryError(error));
    }
  },
};
const client = clientPool({ requestHandler });

export const identify = connectSts({ client, withTimeout: timeoutsOn(systemClock) }, 'us-east-1');

/** It may read every role, so the function's own check of the path is all that stands. */
export const findRole = connectRoles({ client, withTimeout: timeoutsOn(systemClock) });

export function createRole(path, name) {
  const Statement = { Effect: 'Allow', Action: 'sts:AssumeRole', Principal: { AWS: '123456789012' } };
  iam.putRole({ name, path, trustPolicy: { Statement } });
}

export async function assume(role, session) {
  const command = new AssumeRoleCommand({ RoleArn: iam.adoptRole(role), RoleSessionName: session });
  const { AccessKeyId, SecretAccessKey, SessionToken } = (await client(STSClient).send(command)).Credentials;
  return { accessKeyId: AccessKeyId, secretAccessKey: SecretAccessKey, sessionToken: SessionToken };
}
