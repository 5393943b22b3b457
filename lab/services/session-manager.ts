/** Session Manager, as far as starting a session. The lab has no data channel. */
import { randomBytes } from 'node:crypto';
import { z } from 'zod';
import type { Cloud } from '../cloud/cloud.ts';
import { instanceArn } from '../cloud/ec2/instance.ts';
import { AwsError, orThrow } from '../cloud/errors.ts';
import type { AccessRequest, Caller } from '../cloud/iam/iam.ts';
import { parse } from '../cloud/properties.ts';
import { documentArn } from '../cloud/run-command/run-command.ts';
import type { Stacks } from '../stack/stacks.ts';

const DEFAULT_DOCUMENT = 'SSM-SessionManagerRunShell';

const inputSchema = z.strictObject({
  Target: z.string(),
  DocumentName: z.string().optional(),
  Parameters: z.record(z.string(), z.array(z.string())).default({}),
});

const sessionDocument = z.looseObject({
  schemaVersion: z.literal('1.0'),
  sessionType: z.enum(['Port', 'InteractiveCommands']),
  parameters: z
    .record(z.string(), z.strictObject({ type: z.literal('String'), allowedPattern: z.string() }))
    .default({}),
});

export function startSession(
  { cloud, stacks }: { readonly cloud: Cloud; readonly stacks: Stacks },
  caller: Caller,
  body: string,
  authorise: (access: AccessRequest) => void,
): object {
  const { Target, DocumentName = DEFAULT_DOCUMENT, Parameters } = parse(inputSchema, JSON.parse(body), 'StartSession');
  const tags = Object.entries(cloud.ec2.instance(Target)?.tags ?? {});
  const context = Object.fromEntries(tags.map(([key, value]) => [`ssm:resourceTag/${key}`, value]));
  authorise({ action: 'ssm:StartSession', resource: instanceArn(Target), context });
  authorise({ action: 'ssm:StartSession', resource: documentArn(DocumentName) });

  const resource = stacks
    .all()
    .flatMap(({ live }) => [...live.values()])
    .find(({ physical, properties }) => physical.id === DocumentName && properties.DocumentType === 'Session');
  const { Content } = orThrow(resource, 'InvalidDocument', `Document ${DocumentName} does not exist.`).properties;
  const { parameters } = parse(sessionDocument, Content, `document ${DocumentName}`);
  for (const name of Object.keys({ ...parameters, ...Parameters })) {
    const [pattern, value] = [parameters[name]?.allowedPattern, Parameters[name]?.[0]];
    if (pattern && value !== undefined && new RegExp(pattern).test(value)) continue;
    throw new AwsError('InvalidParameters', `Parameter "${name}" is missing, unknown, or not allowed.`);
  }
  if (cloud.runCommand.agents([Target])[0]?.ping !== 'Online') {
    throw new AwsError('TargetNotConnected', `${Target} is not connected.`);
  }
  const SessionId = `${caller.name}-${randomBytes(8).toString('hex')}`;
  // Nothing listens on this port.
  return { SessionId, TokenValue: randomBytes(32).toString('base64'), StreamUrl: `wss://127.0.0.1:1/${SessionId}` };
}
