import { SECOND } from '../../../shared/core/clock.ts';
import type { Ec2 } from '../ec2/ec2.ts';
import { invalid } from '../errors.ts';
import type { LoadBalancing } from './load-balancing.ts';

/** The targets that Auto Scaling keeps in the target groups that are attached to its groups. */
export class Attachments {
  readonly #loadBalancing: LoadBalancing;
  readonly #ec2: Ec2;
  /** Target groups by instance. */
  readonly #registered = new Map<string, readonly string[]>();

  constructor(loadBalancing: LoadBalancing, ec2: Ec2) {
    this.#loadBalancing = loadBalancing;
    this.#ec2 = ec2;
  }

  check(targetGroupArns: readonly string[]): void {
    const odd = targetGroupArns.find(
      (arn) => this.#loadBalancing.findTargetGroup(arn)?.settings.TargetType !== 'instance',
    );
    if (odd) throw invalid(`Provided Target Group ${odd} is not valid: it must exist, with the target type instance`);
  }

  /** Keeps the instance in only these target groups, and returns how long it takes to drain from the others. */
  keep(instanceId: string, wanted: readonly string[]): number {
    const groupsOf = (arns: readonly string[]) => arns.flatMap((arn) => this.#loadBalancing.findTargetGroup(arn) ?? []);
    const left = groupsOf((this.#registered.get(instanceId) ?? []).filter((arn) => !wanted.includes(arn)));
    this.#registered.set(instanceId, wanted);
    for (const group of left) group.deregisterInstance(instanceId);
    if (this.#ec2.instance(instanceId)?.state === 'running') {
      for (const group of groupsOf(wanted)) group.register(group.endpointOf(instanceId));
    }
    const delays = left.map(({ settings }) => settings.TargetGroupAttributes['deregistration_delay.timeout_seconds']);
    return Math.max(0, ...delays) * SECOND;
  }
}
