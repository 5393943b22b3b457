import { z } from 'zod';
import { ACCOUNT, arn, REGION } from '../account.ts';
import { AwsError, unsupported } from '../errors.ts';
import { fromJson, parse, text } from '../properties.ts';

export interface AccessRequest {
  readonly action: string;
  readonly resource: string;
  /** Condition keys, such as `aws:ResourceTag/team`. */
  readonly context?: Readonly<Record<string, string | readonly string[] | undefined>>;
}

export type Decision = 'allow' | 'deny' | 'silent';

/** A compiled policy. The principal is a service's name or a role's ARN. */
export type Policy = (request: AccessRequest, principal?: string) => Decision;

type Test = (value: string) => boolean;

const values = z.union([text.transform((value) => [value]), z.array(text).min(1)]);
const accounts = values.transform((named) => named.map((each) => (each === ACCOUNT ? arn('iam', 'root') : each)));
const statementSchema = z.strictObject({
  Sid: z.string().optional(),
  Effect: z.enum(['Allow', 'Deny']),
  Action: values.optional(),
  NotAction: values.optional(),
  Resource: values.optional(),
  NotResource: values.optional(),
  Principal: z
    .union([
      z.literal('*'),
      z.strictObject({ AWS: accounts.optional(), Service: values.optional(), Federated: values.optional() }),
    ])
    .optional(),
  Condition: z.record(z.string(), z.record(z.string(), values)).default({}),
});
const documentSchema = z.strictObject({
  Version: z.literal('2012-10-17').optional(),
  Id: z.string().optional(),
  Statement: z.preprocess((value) => [value].flat(), z.array(statementSchema)),
});
type Statement = z.output<typeof statementSchema>;

const OPERATORS: Readonly<Record<string, (wanted: string) => Test>> = {
  StringEquals: (wanted) => (value) => value === wanted,
  StringEqualsIgnoreCase: (wanted) => (value) => value.toLowerCase() === wanted.toLowerCase(),
  StringLike: wildcard,
  ArnEquals: wildcard,
  ArnLike: wildcard,
  Bool: (wanted) => (value) => value.toLowerCase() === wanted.toLowerCase(),
};
const GLOBAL_KEYS = {
  'aws:RequestedRegion': REGION,
  'aws:PrincipalAccount': ACCOUNT,
  'aws:ResourceAccount': ACCOUNT,
  's3:ResourceAccount': ACCOUNT,
  'aws:SecureTransport': 'true',
};

/** Throws on anything that it cannot evaluate, so that a mistake shows when the policy is put. */
export function compilePolicy(document: unknown): Policy {
  const parsed = parse(documentSchema, fromJson(document), 'a policy', 'MalformedPolicyDocument');
  // This key is compared only with the tags of sessions, which the lab neither resumes nor ends.
  if (/\$\{(?!aws:userid\})/.test(JSON.stringify(parsed))) throw unsupported('policy variables');
  const statements = parsed.Statement.map(compileStatement);
  return (request, principal) => combine(statements.map((statement) => statement(request, principal)));
}

export function combine(decisions: readonly Decision[]): Decision {
  if (decisions.includes('deny')) return 'deny';
  return decisions.includes('allow') ? 'allow' : 'silent';
}

export function policyAllows(document: unknown, request: AccessRequest, principal?: string): boolean {
  return compilePolicy(document)(request, principal) === 'allow';
}

/** `*` and `?`, as IAM and EC2 filters read them. */
export function wildcard(pattern: string): Test {
  if (!/[*?]/.test(pattern)) return (value) => value === pattern;
  const escaped = pattern.replace(/[.+^${}()|[\]\\]/g, '\\$&');
  const expression = new RegExp(`^${escaped.replaceAll('*', '.*').replaceAll('?', '.')}$`, 's');
  return (value) => expression.test(value);
}

function compileStatement(statement: Statement): Policy {
  const { Action, NotAction, Resource, NotResource, Principal } = statement;
  if (!Action === !NotAction) throw new AwsError('MalformedPolicyDocument', 'A statement needs Action or NotAction');
  if (!Resource && !NotResource && !Principal) throw unsupported('a statement with no Resource and no Principal');
  const isAction = listMatcher(Action, NotAction, (action) => wildcard(action.toLowerCase()));
  const isResource = listMatcher(Resource, NotResource, wildcard);
  const conditions = Object.entries(statement.Condition).flatMap(([operator, keys]) =>
    Object.entries(keys).map(([key, wanted]) => compileCondition(operator, key, wanted)),
  );
  const decision = statement.Effect === 'Allow' ? 'allow' : 'deny';
  return (request, principal) =>
    isAction(request.action.toLowerCase()) &&
    isResource(request.resource) &&
    matchesPrincipal(statement, principal) &&
    conditions.every((holds) => holds(request))
      ? decision
      : 'silent';
}

function matchesPrincipal({ Principal, Effect }: Statement, principal = ''): boolean {
  if (Principal === undefined || Principal === '*') return true;
  const named = [...(Principal.AWS ?? []), ...(Principal.Service ?? []), ...(Principal.Federated ?? [])];
  // A Deny for the account covers all its roles. An Allow covers none: their own policies decide.
  const isByAccount = Effect === 'Deny' && principal.startsWith('arn:') && named.includes(arn('iam', 'root'));
  return isByAccount || named.includes('*') || named.includes(principal);
}

function compileCondition(operator: string, key: string, wanted: string[]): (request: AccessRequest) => boolean {
  function valuesIn({ context }: AccessRequest): string[] {
    const entries = Object.entries({ ...GLOBAL_KEYS, ...context });
    return [entries.findLast(([other]) => other.toLowerCase() === key.toLowerCase())?.[1] ?? []].flat();
  }
  if (operator === 'Null') return (request) => wanted.includes(String(valuesIn(request).length === 0));

  const name = operator.replace(/^For(AllValues|AnyValue):|Not|IfExists$/g, '');
  const compile = Object.hasOwn(OPERATORS, name) ? OPERATORS[name] : undefined;
  if (!compile) throw unsupported(`the condition operator ${operator}`);
  const isNegated = operator.includes('Not');
  const matches = isNegated ? listMatcher(undefined, wanted, compile) : listMatcher(wanted, undefined, compile);
  const allowsAbsence = operator.endsWith('IfExists') || (isNegated && !operator.startsWith('ForAnyValue:'));
  return (request) => {
    const given = valuesIn(request);
    if (operator.startsWith('ForAllValues:')) return given.every(matches);
    return given.some(matches) || (given.length === 0 && allowsAbsence);
  };
}

/** Matches the listed values, or else everything but the exceptions. */
function listMatcher(
  named: string[] | undefined,
  excepted: string[] | undefined,
  compile: (wanted: string) => Test,
): Test {
  const tests = (named ?? excepted ?? []).map(compile);
  const isListed: Test = (value) => tests.some((test) => test(value));
  return named ? isListed : (value) => !isListed(value);
}
