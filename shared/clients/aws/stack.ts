import { CloudFormationClient, DescribeStacksCommand } from '@aws-sdk/client-cloudformation';
import type { Aws } from './aws.ts';

export interface Stack {
  status(): Promise<string>;
}

export function connectStack({ client, withTimeout }: Aws, StackName: string): Stack {
  const sdk = client(CloudFormationClient);
  return {
    async status() {
      const { Stacks } = await withTimeout((abortSignal) =>
        sdk.send(new DescribeStacksCommand({ StackName }), { abortSignal }),
      );
      const status = Stacks?.[0]?.StackStatus;
      if (!status) throw new Error('DescribeStacks answered without the stack');
      return status;
    },
  };
}
