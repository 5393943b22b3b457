/** What has been done to a group outside its stack, by a person or by AWS, that keeps Muster from its work. */
import type { Group } from '../../shared/clients/auto-scaling.ts';
import { isUnknown } from '../../shared/observed.ts';
import { groupNamed } from '../../shared/spec/spec.ts';
import { isStackComplete } from '../../shared/stack-status.ts';
import type { ClusterView } from './observe.ts';

export function groupProblems(group: Group): string[] {
  const { name, awsName, suspended, hasWarmPool } = group;
  const command = (verb: string): string => `aws autoscaling ${verb} --auto-scaling-group-name ${awsName}`;
  return [
    ...Object.entries(processesNeededBy(group))
      .filter(([process]) => suspended.includes(process))
      .map(
        ([process, effect]) =>
          `group ${name} has ${process} suspended, so ${effect}: run "${command('resume-processes')} --scaling-processes ${process}"`,
      ),
    ...(hasWarmPool
      ? [
          `group ${name} has a warm pool, which Muster does not support: run "${command('delete-warm-pool')} --force-delete"`,
        ]
      : []),
  ];
}

/** A deploy sets only what the template changes, so it does not put these back. */
export function sizesUnlikeTheStack({ spec, groups, stackStatus, reports }: ClusterView): string[] {
  if (isUnknown(stackStatus) || !isStackComplete(stackStatus)) return [];
  const waits = reports.flatMap((report) => report.waits);
  const replacing = new Set(waits.flatMap(({ reason, subject }) => (reason === 'replacement-pending' ? subject : [])));
  return groups.flatMap(({ name, awsName, minSize, maxSize, instances }) => {
    const wanted = groupNamed(spec, name);
    if (!wanted || (minSize === wanted.minSize && maxSize === wanted.maxSize)) return [];
    // A replacement can widen them for a time.
    const isWider = minSize <= wanted.minSize && maxSize >= wanted.maxSize;
    if (isWider && instances.some(({ id }) => replacing.has(id))) return [];
    const command = `aws autoscaling update-auto-scaling-group --auto-scaling-group-name ${awsName} --min-size ${wanted.minSize} --max-size ${wanted.maxSize}`;
    return `group ${name} has the limits ${minSize} to ${maxSize}, and its stack says ${wanted.minSize} to ${wanted.maxSize}: run "${command}"`;
  });
}

/** Each with what its suspension does. Muster itself repairs control-plane nodes, and registers their targets. */
function processesNeededBy({ role, targetGroupArns }: Group): Record<string, string> {
  return {
    Launch: 'no instance is added or replaced (AWS suspends it after a day of failed launches)',
    Terminate: 'no instance is removed',
    ...(role === 'worker' && {
      HealthCheck: 'a dead instance is not noticed',
      ReplaceUnhealthy: 'a dead instance is not replaced',
    }),
    ...(targetGroupArns.length > 0 && { AddToLoadBalancer: 'new instances stay out of its target groups' }),
  };
}
