import { CloudFormationClient, DescribeStacksCommand } from '@aws-sdk/client-cloudformation';
import { type Aws, senderFor } from './aws.ts';

export interface Stack {
  status(): Promise<string>;
}

export function connectStack(aws: Aws, StackName: string): Stack {
  const send = senderFor(aws, CloudFormationClient);
  return {
    async status() {
      const { Stacks } = await send(new DescribeStacksCommand({ StackName }));
      const status = Stacks?.[0]?.StackStatus;
      if (!status) throw new Error('DescribeStacks answered without the stack');
      return status;
    },
  };
}
