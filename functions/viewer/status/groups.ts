/** Changes to a group, made by a person or by AWS outside its stack, that keep Muster from working. */
import type { Group } from '../../../shared/clients/aws/auto-scaling.ts';

export function groupProblems(group: Group): string[] {
  const { name, awsName, suspended, hasWarmPool } = group;
  const command = (verb: string): string => `aws autoscaling ${verb} --auto-scaling-group-name ${awsName}`;
  const problems = Object.entries(processesNeededBy(group))
    .filter(([process]) => suspended.includes(process))
    .map(
      ([process, effect]) =>
        `group ${name} has ${process} suspended, so ${effect}: run "${command('resume-processes')} --scaling-processes ${process}"`,
    );
  const warmPool = `group ${name} has a warm pool, which Muster does not support: run "${command('delete-warm-pool')} --force-delete"`;
  return hasWarmPool ? [...problems, warmPool] : problems;
}

/** Maps each process to the effect of suspending it. Muster itself repairs and registers control-plane nodes. */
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
