import {
  DeregisterTargetsCommand,
  DescribeTargetHealthCommand,
  ElasticLoadBalancingV2Client,
  RegisterTargetsCommand,
} from '@aws-sdk/client-elastic-load-balancing-v2';
import { type Aws, senderFor } from './aws.ts';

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

export function connectTargets(aws: Aws, TargetGroupArn: string): Targets {
  const send = senderFor(aws, ElasticLoadBalancingV2Client);
  return {
    async list() {
      const { TargetHealthDescriptions = [] } = await send(new DescribeTargetHealthCommand({ TargetGroupArn }));
      return TargetHealthDescriptions.map(({ Target, TargetHealth }) => ({
        address: Target?.Id ?? '',
        state: TargetHealth?.State ?? '',
      }));
    },
    async register(Id) {
      await send(new RegisterTargetsCommand({ TargetGroupArn, Targets: [{ Id }] }));
    },
    async deregister(Id) {
      await send(new DeregisterTargetsCommand({ TargetGroupArn, Targets: [{ Id }] }));
    },
  };
}

export function isDraining(target: Target): boolean {
  return target.state.endsWith('draining');
}
