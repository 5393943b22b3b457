/** Conflicts between settings are looked for even while others are wrong, so that one run shows every mistake. */

import { isMapping } from '../../shared/core/documents.ts';
import { DEFAULT_VPC_CIDR } from '../../shared/spec/defaults.ts';
import { resolveSettings } from '../../shared/spec/resolve.ts';
import { accessSizeProblems } from '../../shared/spec/schema/access.ts';
import { conflictsIn } from '../../shared/spec/validation/conflicts.ts';
import { describeProblem, type Problem, problemsOfIssues } from '../../shared/spec/validation/problems.ts';
import { tokensIn } from '../../shared/spec/validation/text.ts';
import { zoneCount } from '../../shared/spec/vpc-layout.ts';
import { addonConflicts } from './addon-conflicts.ts';
import { PLACEHOLDERS } from './placeholders.ts';
import { type Config, configSchema } from './schema.ts';

type Path = Problem['path'];

export function conflictsOf(config: Config): Problem[] {
  const settings = resolveSettings(config);
  const problems = [
    ...conflictsIn(settings, { cidr: config.vpc?.cidr ?? DEFAULT_VPC_CIDR, hasPublicSubnets: !config.vpc?.id }),
    ...addonConflicts(settings, config.addons),
    ...unknownSubnets(config),
    ...accessSizeProblems(config.access ?? []),
    ...tokensIn(config, []),
  ];
  // A token in node settings is found twice.
  return [...new Map(problems.map((each) => [describeProblem(each), each])).values()];
}

function unknownSubnets({ vpc, nodeGroups = {} }: Config): Problem[] {
  const count = vpc?.subnets?.length ?? zoneCount(vpc?.zones);
  return Object.entries(nodeGroups).flatMap(([group, { subnets = [] }]) => {
    const beyond = subnets.find((subnet) => typeof subnet === 'number' && subnet > count);
    const message = `has ${beyond}; the cluster has ${count} subnets in its VPC: use 1 to that`;
    return beyond ? [{ path: ['nodeGroups', group, 'subnets'], message }] : [];
  });
}

/** Leaves out a conflict that names a wrong setting, since it may be with the default that took its place. */
export function remainingConflicts(data: unknown, problems: readonly Problem[]): Problem[] {
  if (!isMapping(data)) return [];
  const rest = structuredClone(data);
  const removed: Path[] = [];
  for (let wrong = problems; ; ) {
    const paths = wrong.map(({ path }) => remove(rest, path)).filter((path) => path.length > 0);
    removed.push(...paths);
    const parsed = configSchema.safeParse({ apiVersion: 'muster/v1', ...PLACEHOLDERS, ...rest });
    if (parsed.success) return conflictsOf(parsed.data).filter((each) => !removed.some((path) => names(each, path)));
    if (paths.length === 0) return [];
    wrong = problemsOfIssues(parsed.error.issues);
  }
}

function names(conflict: Problem, path: Path): boolean {
  const [section, group] = path;
  if (section === 'nodeGroups' && group !== conflict.path[1]) return false;
  const key = String(section === 'vpc' ? 'VPC' : path.at(-1));
  return describeProblem(conflict).split(/\W+/).includes(key);
}

/** Removes the value at the path, or else the nearest list or mapping around it, and returns what it removed. */
function remove(data: unknown, [key, ...rest]: Path): Path {
  if (key === undefined || !isMapping(data) || !Object.hasOwn(data, key)) return [];
  const deeper = remove(data[String(key)], rest);
  if (deeper.length === 0) Reflect.deleteProperty(data, key);
  return [key, ...deeper];
}
