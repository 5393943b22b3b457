import { z } from 'zod';
import { invalid, orThrow } from '../../cloud/errors.ts';
import { ignored, pairs, parse } from '../../cloud/properties.ts';
import { listOf } from '../../cloud/wire/query.ts';
import type { Submission } from '../../stack/revision.ts';
import type { Stack, Stacks } from '../../stack/stacks.ts';

export type Operation = (input: unknown) => Promise<object | undefined> | object | undefined;

/** Reads a template from the address of an S3 object. */
export type TemplateReader = (url: string) => Promise<string>;

const MAX_BODY = 51_200;
const MAX_OBJECT = 1_000_000;

/** The lab has one mode of deployment, and sends no notification. */
export const stackRequest = z.strictObject({
  StackName: z.string(),
  RoleARN: ignored,
  ClientRequestToken: ignored,
  DeploymentConfig: z.strictObject({ Mode: z.literal('STANDARD') }).optional(),
});

export const templateRequest = stackRequest.extend({
  TemplateBody: z.string().max(MAX_BODY).optional(),
  TemplateURL: z.string().optional(),
  Parameters: listOf(
    z.strictObject({ ParameterKey: z.string(), ParameterValue: z.string().optional(), UsePreviousValue: ignored }),
  ),
  Tags: z.preprocess((value) => (value === '' ? [] : value), pairs),
  Capabilities: ignored,
  NotificationARNs: ignored,
  RollbackConfiguration: ignored,
});

export function operation<Input>(schema: z.ZodType<Input>, run: (input: Input) => ReturnType<Operation>): Operation {
  return (input) => run(parse(schema, input, 'a CloudFormation request'));
}

export function getStack(stacks: Stacks, nameOrId: string): Stack {
  return orThrow(stacks.find(nameOrId), 'ValidationError', `Stack with id ${nameOrId} does not exist`);
}

export async function submissionOf(
  { TemplateBody, TemplateURL, Parameters, Tags }: z.output<typeof templateRequest>,
  read: TemplateReader,
  stack?: Stack,
): Promise<Submission> {
  const body = TemplateBody ?? (TemplateURL && (await read(TemplateURL)));
  if (!body) throw invalid('Either Template URL or Template Body must be specified.');
  if (Buffer.byteLength(body) > MAX_OBJECT) throw invalid('Template may not exceed 1000000 bytes in size.');
  const parameters = Parameters.map(({ ParameterKey: key, ParameterValue }) => [
    key,
    ParameterValue ?? stack?.revision?.parameters[key],
  ]);
  return { body, parameters: Object.fromEntries(parameters), tags: Tags };
}
