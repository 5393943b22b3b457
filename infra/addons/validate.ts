import type { z } from 'zod';
import { addonName, addonNameOf } from '../../shared/spec/schema/addons.ts';
import { describeProblem, problemsOfIssues } from '../../shared/spec/validation/problems.ts';
import { extractTokens } from '../cdk/tokens.ts';

/** Returns the add-on's name. Tokens are not checked, since their values are unknown. */
export function validateAddon(id: string, schema: z.ZodType, options: unknown): string {
  const name = addonNameOf(id);
  const badName = addonName.safeParse(name).error?.issues[0];
  if (badName) throw new Error(`${JSON.stringify(id)} cannot name an add-on; ${badName.message}`);
  const { rest, blanks } = extractTokens(options);
  const issues = (schema.safeParse(rest, { reportInput: true }).error?.issues ?? []).filter(
    ({ path }) => !blanks.some(({ Path }) => Path === JSON.stringify(path)),
  );
  const problems = problemsOfIssues(issues).map(({ path, message }) =>
    describeProblem({ path: [id, ...path], message }),
  );
  if (problems.length > 0) throw new Error(problems.join('\n'));
  return name;
}
