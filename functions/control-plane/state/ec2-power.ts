/** The EC2 calls that check, start and reboot a control-plane machine. */
import {
  DescribeInstanceStatusCommand,
  EC2Client,
  RebootInstancesCommand,
  StartInstancesCommand,
} from '@aws-sdk/client-ec2';
import { type Aws, senderFor } from '../../../shared/clients/aws/aws.ts';

export interface Power {
  /** Those among them that fail one of EC2's own status checks. */
  impaired(ids: readonly string[]): Promise<string[]>;
  start(id: string): Promise<void>;
  reboot(id: string): Promise<void>;
}

export function connectPower(aws: Aws): Power {
  const send = senderFor(aws, EC2Client);
  return {
    async impaired(ids) {
      if (ids.length === 0) return [];
      const { InstanceStatuses = [] } = await send(new DescribeInstanceStatusCommand({ InstanceIds: [...ids] }));
      return InstanceStatuses.filter(({ InstanceStatus, SystemStatus }) =>
        [InstanceStatus?.Status, SystemStatus?.Status].includes('impaired'),
      ).map(({ InstanceId }) => InstanceId ?? '');
    },
    async start(id) {
      await send(new StartInstancesCommand({ InstanceIds: [id] }));
    },
    async reboot(id) {
      await send(new RebootInstancesCommand({ InstanceIds: [id] }));
    },
  };
}
