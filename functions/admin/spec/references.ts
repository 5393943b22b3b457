/** A reference's value gets the checks that synthesis gives a value that is written out. */
import { z } from 'zod';
import { withValues } from '../../../shared/spec/references/fill.ts';
import type { References } from '../../../shared/spec/references/placeholders.ts';
import { componentKeys } from '../../../shared/spec/schema/components.ts';
import { nodeGroup } from '../../../shared/spec/schema/groups.ts';
import { nodeKeys } from '../../../shared/spec/schema/nodes.ts';
import type { Spec } from '../../../shared/spec/spec.ts';
import { nodeConflicts } from '../../../shared/spec/validation/nodes.ts';
import { InvalidSettings, problemsOfIssues } from '../../../shared/spec/validation/problems.ts';

const schema = z.object({
  ...nodeKeys,
  ...componentKeys,
  controlPlane: nodeGroup,
  nodeGroups: z.record(z.string(), nodeGroup),
});

export function withReferences(spec: Spec, references: References | undefined): Spec {
  if (!references) return spec;
  const filled = { ...withValues(spec, references), references };
  const [controlPlane, ...workers] = filled.groups.map(
    ({ name, nodeSettings, labels, tags }) => [name, { ...nodeSettings, labels, tags }] as const,
  );
  const groups = { controlPlane: controlPlane?.[1], nodeGroups: Object.fromEntries(workers) };
  const { error } = schema.safeParse(
    { ...filled.nodeSettings, ...filled.components, ...groups },
    { reportInput: true },
  );
  const problems = [...problemsOfIssues(error?.issues ?? []), ...nodeConflicts(filled)];
  if (problems.length > 0) throw new InvalidSettings(problems);
  return filled;
}
