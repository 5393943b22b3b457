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

/** The stack itself, unless it is nested. */
export async function rootStackOf(aws: Aws, StackName: string): Promise<Stack> {
  const { Stacks } = await senderFor(aws, CloudFormationClient)(new DescribeStacksCommand({ StackName }));
  return connectStack(aws, Stacks?.[0]?.RootId ?? StackName);
}
