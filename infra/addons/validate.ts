import { z } from 'zod';
import { addonKeys, addonName, addonNameOf } from '../../shared/spec/schema/addons.ts';
import { describeProblem, problemsOfIssues } from '../../shared/spec/validation/problems.ts';
import { extractTokens } from '../cdk/tokens.ts';

export function validName(id: string): string {
  const name = addonNameOf(id);
  const badName = addonName.safeParse(name).error?.issues[0];
  if (badName) throw new Error(`${JSON.stringify(id)} cannot name an add-on; ${badName.message}`);
  return name;
}

/** `options` are those of its kind, and those that every add-on takes. Tokens are not checked, since their values are unknown. */
export function validateAddon(
  id: string,
  schema: z.ZodType,
  options: { dependsOn?: unknown; removalPolicy?: unknown },
): void {
  const { dependsOn, removalPolicy, ...own } = options;
  const { rest, blanks } = extractTokens(own);
  const issues = [
    ...issuesOf(schema, rest).filter(({ path }) => !blanks.some(({ Path }) => Path === JSON.stringify(path))),
    ...issuesOf(z.object(addonKeys), { dependsOn, removalPolicy }),
  ];
  const problems = problemsOfIssues(issues).map(({ path, message }) =>
    describeProblem({ path: [id, ...path], message }),
  );
  if (problems.length > 0) throw new Error(problems.join('\n'));
}

function issuesOf(schema: z.ZodType, value: unknown): z.core.$ZodIssue[] {
  return schema.safeParse(value, { reportInput: true }).error?.issues ?? [];
}
