import {
  type CommandInvocation,
  DescribeInstanceInformationCommand,
  ListCommandInvocationsCommand,
  SendCommandCommand,
  SSMClient,
} from '@aws-sdk/client-ssm';
import { type Aws, allPages, chunks, senderFor } from './aws.ts';

export interface Invocation {
  readonly commandId: string;
  readonly instanceId: string;
  readonly status: 'running' | 'succeeded' | 'failed';
  /** Run Command's StatusDetails, such as `ExecutionTimedOut`. */
  readonly detail: string;
  readonly output: string;
}

export interface RunCommand {
  onlineAgents(instanceIds: readonly string[]): Promise<string[]>;
  send(document: string, instanceIds: readonly string[], parameters: Readonly<Record<string, string>>): Promise<string>;
  invocations(commandIds: readonly string[]): Promise<Invocation[]>;
}

export const INSTANCES_PER_CALL = 50;
const START_WITHIN_SECONDS = 120;

export function connectRunCommand(aws: Aws): RunCommand {
  const send = senderFor(aws, SSMClient);

  async function onlineAmong(Values: string[]): Promise<string[]> {
    const input = { Filters: [{ Key: 'InstanceIds', Values }], MaxResults: INSTANCES_PER_CALL };
    const pages = await allPages((NextToken) => send(new DescribeInstanceInformationCommand({ ...input, NextToken })));
    return pages
      .flatMap((page) => page.InstanceInformationList ?? [])
      .flatMap(({ InstanceId, PingStatus }) => (InstanceId && PingStatus === 'Online' ? [InstanceId] : []));
  }

  async function invocationsOf(CommandId: string): Promise<Invocation[]> {
    const input = { CommandId, Details: true, MaxResults: INSTANCES_PER_CALL };
    const pages = await allPages((NextToken) => send(new ListCommandInvocationsCommand({ ...input, NextToken })));
    return pages.flatMap((page) => page.CommandInvocations ?? []).map(toInvocation);
  }

  return {
    onlineAgents: async (ids) => (await Promise.all(chunks(ids, INSTANCES_PER_CALL).map(onlineAmong))).flat(),
    invocations: async (ids) => (await Promise.all([...new Set(ids)].map(invocationsOf))).flat(),
    async send(DocumentName, instanceIds, parameters) {
      const command = new SendCommandCommand({
        DocumentName,
        InstanceIds: [...instanceIds],
        Parameters: Object.fromEntries(Object.entries(parameters).map(([name, value]) => [name, [value]])),
        TimeoutSeconds: START_WITHIN_SECONDS,
        // Otherwise one slow or failing instance would hold back the rest of its batch.
        MaxConcurrency: '100%',
        MaxErrors: '100%',
      });
      const { Command } = await send(command);
      if (!Command?.CommandId) throw new Error('SendCommand answered without a command id');
      return Command.CommandId;
    },
  };
}

function toInvocation(invocation: CommandInvocation): Invocation {
  const hasFailed = ['Failed', 'TimedOut', 'Cancelled'].includes(invocation.Status ?? '');
  return {
    commandId: invocation.CommandId ?? '',
    instanceId: invocation.InstanceId ?? '',
    status: invocation.Status === 'Success' ? 'succeeded' : hasFailed ? 'failed' : 'running',
    detail: invocation.StatusDetails ?? '',
    output: invocation.CommandPlugins?.[0]?.Output ?? '',
  };
}
