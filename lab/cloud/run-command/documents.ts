import { z } from 'zod';
import { SECOND } from '../../../shared/core/clock.ts';
import { AwsError } from '../errors.ts';
import { between, fromJson, ignored, integer, parse, text } from '../properties.ts';

export type Parameters = Readonly<Record<string, string>>;

/** A step with its parameters put in. */
export interface Step {
  readonly name: string;
  readonly text: string;
  readonly timeout: number;
  readonly environment: Parameters;
  readonly endsOnFailure: boolean;
}

const parameterSchema = z.strictObject({
  type: z.literal('String'),
  default: text.optional(),
  allowedPattern: z.string().optional(),
  allowedValues: z.array(text).optional(),
  minChars: integer.default(0),
  maxChars: integer.optional(),
  interpolationType: z.literal('ENV_VAR').optional(),
  description: ignored,
  displayType: ignored,
});
const stepSchema = z.strictObject({
  action: z.literal('aws:runShellScript'),
  name: z.string().regex(/^[\w.-]+$/),
  precondition: z.strictObject({ StringEquals: z.tuple([z.literal('platformType'), z.literal('Linux')]) }).optional(),
  inputs: z.strictObject({
    runCommand: z.array(z.string()),
    timeoutSeconds: text.default('3600'),
    onFailure: z.literal('exit').optional(),
  }),
});
const documentSchema = z.strictObject({
  schemaVersion: z.literal('2.2'),
  description: ignored,
  parameters: z.record(z.string().regex(/^[a-zA-Z0-9]+$/), parameterSchema).default({}),
  mainSteps: z.array(stepSchema).min(1),
});
const stepTimeout = between(5, 172_800);

export type Document = z.output<typeof documentSchema> & { readonly bytes: number };

const PLACEHOLDER = /\{\{\s*([\w:/-][\w:/.-]*)\s*\}\}/g;
const MAX_BYTES = 64 * 1024;
const MAX_REPEATS = 1000;

export function parseDocument(name: string, content: unknown): Document {
  const value = fromJson(content);
  const document = parse(documentSchema, value, `document ${name}`, 'InvalidDocumentContent');
  const bytes = Buffer.byteLength(JSON.stringify(value));
  if (bytes > MAX_BYTES) throw new AwsError('MaxDocumentSizeExceeded', `Document ${name} is larger than 64 KB.`);
  for (const [, used = ''] of JSON.stringify(document.mainSteps).matchAll(PLACEHOLDER)) {
    if (Object.hasOwn(document.parameters, used)) continue;
    throw new AwsError('InvalidDocumentContent', `Parameter "${used}" is not declared in document ${name}.`);
  }
  for (const { allowedPattern } of Object.values(document.parameters)) checkPattern(allowedPattern ?? '');
  return { ...document, bytes };
}

/** Checks the values that were sent, and adds the defaults. */
export function bindParameters(document: Document, given: Readonly<Record<string, readonly string[]>>): Parameters {
  if (document.bytes + Buffer.byteLength(JSON.stringify(given)) > MAX_BYTES) {
    throw new AwsError('MaxDocumentSizeExceeded', 'The total size of your parameter(s) and document exceeds 64 KB.');
  }
  const unknown = Object.keys(given).find((name) => !Object.hasOwn(document.parameters, name));
  if (unknown) throw new AwsError('InvalidParameters', `Parameter "${unknown}" is not declared by the document.`);
  const bound = Object.entries(document.parameters).map(([name, parameter]) => {
    const [value, ...more] = given[name] ?? [parameter.default];
    if (value !== undefined && more.length === 0 && isAcceptable(parameter, value)) return [name, value];
    throw new AwsError('InvalidParameters', `Parameter "${name}" is missing, or has a value that is not allowed.`);
  });
  return Object.fromEntries(bound);
}

export function stepsOf(document: Document, parameters: Parameters): Step[] {
  const isVariable = (name: string): boolean => document.parameters[name]?.interpolationType === 'ENV_VAR';
  const fill = (template: string): string =>
    template.replace(PLACEHOLDER, (_, name: string) => (isVariable(name) ? `$SSM_${name}` : (parameters[name] ?? '')));
  const variables = Object.entries(parameters).filter(([name]) => isVariable(name));
  return document.mainSteps.map(({ name, inputs }) => ({
    name,
    text: `${inputs.runCommand.map(fill).join('\n')}\n`,
    timeout: parse(stepTimeout, fill(inputs.timeoutSeconds), 'timeoutSeconds', 'InvalidParameters') * SECOND,
    environment: Object.fromEntries(variables.map(([key, value]) => [`SSM_${key}`, value])),
    endsOnFailure: inputs.onFailure === 'exit',
  }));
}

function isAcceptable(parameter: z.output<typeof parameterSchema>, value: string): boolean {
  const { allowedPattern, allowedValues, minChars, maxChars = MAX_BYTES } = parameter;
  return (
    value.length >= minChars &&
    value.length <= maxChars &&
    (!allowedValues || allowedValues.includes(value)) &&
    (!allowedPattern || new RegExp(`^(?:${allowedPattern})$`).test(value))
  );
}

// The agent checks patterns too, with Go's engine, which has no lookaround and no long repeats.
function checkPattern(pattern: string): void {
  const counts = [...pattern.matchAll(/\{(\d+),?(\d*)\}/g)].flatMap(([, least, most]) => [Number(least), Number(most)]);
  if (/\(\?<?[=!]/.test(pattern) || counts.some((count) => count > MAX_REPEATS)) {
    throw new AwsError('InvalidDocumentContent', `The agent cannot compile the allowedPattern ${pattern}`);
  }
}
