import { z } from 'zod';
import { AwsError, unsupported } from './errors.ts';

/** A resource's properties as CloudFormation spells them, with intrinsics resolved. Each service checks its own. */
export type Properties = object;
export type Tags = Readonly<Record<string, string>>;

// CloudFormation and the query protocol both pass numbers and booleans as strings.
export const integer = z.union([
  z.int(),
  z
    .string()
    .regex(/^-?\d+$/)
    .transform(Number),
]);
export const flag = z.union([z.boolean(), z.enum(['true', 'false']).transform((value) => value === 'true')]);
export const text = z.union([z.string(), z.number(), z.boolean()]).transform(String);

/** Accepted, and without effect in the lab. */
export const ignored = z.unknown().optional();

/** Both tags and load balancer attributes come as such a list. */
export const pairs = z
  .array(z.strictObject({ Key: z.string(), Value: text.default('') }))
  .default([])
  .transform(toTags);

export function toTags(list: readonly { Key: string; Value: string }[]): Tags {
  return Object.fromEntries(list.map(({ Key, Value }) => [Key, Value]));
}

export function between(least: number, most: number): z.ZodType<number> {
  return integer.pipe(z.number().min(least).max(most));
}

export function parse<T>(schema: z.ZodType<T>, value: unknown, subject: string, code = 'ValidationError'): T {
  const result = schema.safeParse(value);
  if (result.success) return result.data;
  const { issues } = result.error;
  const unknown = issues.flatMap((issue) =>
    issue.code === 'unrecognized_keys' ? issue.keys.map((key) => [...issue.path, key].join('.')) : [],
  );
  if (unknown.length > 0) throw unsupported(`${unknown.join(', ')} in ${subject}`);
  const problems = issues.map(({ path, message }) => `${path.join('.')}: ${message}`);
  throw new AwsError(code, `${subject} is not valid in the lab: ${problems.join('; ')}`);
}

/** Policies, patterns and documents may each be given as an object or as its JSON. */
export function fromJson(value: unknown): unknown {
  return typeof value === 'string' ? JSON.parse(value) : value;
}
