import {
  DescribeInstanceStatusCommand,
  EC2Client,
  RebootInstancesCommand,
  StartInstancesCommand,
} from '@aws-sdk/client-ec2';
import type { Aws } from '../../../shared/clients/aws/aws.ts';

export interface Power {
  /** Those among them that fail one of EC2's own status checks. */
  impaired(ids: readonly string[]): Promise<string[]>;
  start(id: string): Promise<void>;
  reboot(id: string): Promise<void>;
}

export function connectPower({ client, withTimeout }: Aws): Power {
  const sdk = client(EC2Client);
  return {
    async impaired(ids) {
      if (ids.length === 0) return [];
      const command = new DescribeInstanceStatusCommand({ InstanceIds: [...ids] });
      const { InstanceStatuses = [] } = await withTimeout((abortSignal) => sdk.send(command, { abortSignal }));
      return InstanceStatuses.filter(({ InstanceStatus, SystemStatus }) =>
        [InstanceStatus?.Status, SystemStatus?.Status].includes('impaired'),
      ).map(({ InstanceId }) => InstanceId ?? '');
    },
    async start(id) {
      await withTimeout((abortSignal) => sdk.send(new StartInstancesCommand({ InstanceIds: [id] }), { abortSignal }));
    },
    async reboot(id) {
      await withTimeout((abortSignal) => sdk.send(new RebootInstancesCommand({ InstanceIds: [id] }), { abortSignal }));
    },
  };
}
