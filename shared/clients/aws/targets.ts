import {
  DeregisterTargetsCommand,
  DescribeTargetHealthCommand,
  ElasticLoadBalancingV2Client,
  RegisterTargetsCommand,
} from '@aws-sdk/client-elastic-load-balancing-v2';
import type { Aws } from './aws.ts';

export interface Target {
  /** In a target group of instances, the instance's id. */
  readonly address: string;
  readonly state: string;
}

/** One target group. */
export interface Targets {
  list(): Promise<Target[]>;
  register(address: string): Promise<void>;
  deregister(address: string): Promise<void>;
}

export function connectTargets({ client, withTimeout }: Aws, TargetGroupArn: string): Targets {
  const sdk = client(ElasticLoadBalancingV2Client);
  return {
    async list() {
      const command = new DescribeTargetHealthCommand({ TargetGroupArn });
      const { TargetHealthDescriptions = [] } = await withTimeout((abortSignal) => sdk.send(command, { abortSignal }));
      return TargetHealthDescriptions.map(({ Target, TargetHealth }) => ({
        address: Target?.Id ?? '',
        state: TargetHealth?.State ?? '',
      }));
    },
    async register(Id) {
      const command = new RegisterTargetsCommand({ TargetGroupArn, Targets: [{ Id }] });
      await withTimeout((abortSignal) => sdk.send(command, { abortSignal }));
    },
    async deregister(Id) {
      const command = new DeregisterTargetsCommand({ TargetGroupArn, Targets: [{ Id }] });
      await withTimeout((abortSignal) => sdk.send(command, { abortSignal }));
    },
  };
}

export function isDraining(target: Target): boolean {
  return target.state.endsWith('draining');
}
