import { z } from 'zod';
import type { Ec2 } from '../../ec2/ec2.ts';
import { instanceArn } from '../../ec2/instance.ts';
import { AwsError, orThrow } from '../../errors.ts';
import { documentArn, type InvocationRef, type RunCommand } from '../../run-command/run-command.ts';
import { newestFirst, operation, type Service } from '../call.ts';
import { jsonProtocol } from '../json.ts';
import { agentShape, commandShape, invocationShape, stepShape } from './shapes.ts';

const commandId = z.string().length(36);
const instanceId = z.string().regex(/^i-(\w{8}|\w{17})$/);

const send = z.strictObject({
  DocumentName: z.string().transform((name) => name.replace(documentArn(''), '')),
  DocumentVersion: z.enum(['$DEFAULT', '$LATEST']).optional(),
  InstanceIds: z.array(instanceId).min(1).max(50),
  Parameters: z.record(z.string(), z.array(z.string())).default({}),
  Comment: z.string().max(100).default(''),
  TimeoutSeconds: z.int().min(30).max(2_592_000).default(3600),
  MaxConcurrency: z
    .string()
    .regex(/^([1-9]\d*|[1-9]\d?%|100%)$/)
    .default('50'),
  MaxErrors: z
    .string()
    .regex(/^(0|[1-9]\d*|[1-9]?\d%|100%)$/)
    .default('0'),
});
const list = z.strictObject({
  CommandId: commandId.optional(),
  InstanceId: instanceId.optional(),
  MaxResults: z.int().min(1).max(50).default(50),
  NextToken: z.string().optional(),
});
const listInvocations = list.extend({ Details: z.boolean().default(false) });
const get = z.strictObject({ CommandId: commandId, InstanceId: instanceId, PluginName: z.string().optional() });
const describe = z.strictObject({
  Filters: z
    .array(z.strictObject({ Key: z.enum(['InstanceIds', 'PingStatus']), Values: z.array(z.string()).min(1).max(100) }))
    .default([]),
  MaxResults: z.int().min(5).max(50).default(10),
  NextToken: z.string().optional(),
});

export function runCommandService(runCommand: RunCommand, ec2: Ec2, others: Service['operations']): Service {
  function invocations({ CommandId, InstanceId }: { CommandId?: string; InstanceId?: string }): InvocationRef[] {
    const commands = CommandId ? [runCommand.command(CommandId) ?? []].flat() : runCommand.history();
    return commands
      .flatMap((command) => command.invocations.map((invocation) => ({ command, invocation })))
      .filter(({ invocation }) => !InstanceId || invocation.instanceId === InstanceId);
  }

  return {
    protocol: jsonProtocol,
    operations: {
      ...others,
      SendCommand: operation(
        send,
        (input) => {
          const command = runCommand.send({
            documentName: input.DocumentName,
            instanceIds: input.InstanceIds,
            parameters: input.Parameters,
            comment: input.Comment,
            timeoutSeconds: input.TimeoutSeconds,
            maxConcurrency: input.MaxConcurrency,
            maxErrors: input.MaxErrors,
          });
          return { Command: commandShape(command) };
        },
        ({ DocumentName, InstanceIds }) => [
          { arn: documentArn(DocumentName) },
          ...InstanceIds.map((id) => ({ arn: instanceArn(id), tags: ec2.instance(id)?.tags })),
        ],
      ),

      ListCommands: operation(list, (input, call) => {
        const commands = call.visible([...new Set(invocations(input).map(({ command }) => command))]);
        const paging = { token: input.NextToken, limit: input.MaxResults };
        const page = call.page(commands, { ...paging, key: ({ number }) => newestFirst(number) });
        return { Commands: page.items.map(commandShape), NextToken: page.token };
      }),

      ListCommandInvocations: operation(listInvocations, (input, call) => {
        const page = call.page(call.visible(invocations(input)), {
          token: input.NextToken,
          limit: input.MaxResults,
          key: ({ command, invocation }) => newestFirst(command.number) + invocation.instanceId,
        });
        const CommandInvocations = page.items.map((progress) => invocationShape(progress, input.Details));
        return { CommandInvocations, NextToken: page.token };
      }),

      GetCommandInvocation: operation(get, (input, call) => {
        const [first] = call.visible(invocations(input));
        const progress = orThrow(first, 'InvocationDoesNotExist', 'The command was not sent to that instance.');
        const { stepNames } = progress.command;
        const name = input.PluginName ?? (stepNames.length === 1 ? stepNames[0] : undefined);
        if (name && stepNames.includes(name)) return stepShape(progress, name);
        throw new AwsError('InvalidPluginName', `PluginName must be one of ${stepNames.join(', ')}.`);
      }),

      DescribeInstanceInformation: operation(describe, ({ Filters, MaxResults, NextToken }, call) => {
        const wanted = (key: string): string[] | undefined => Filters.find(({ Key }) => Key === key)?.Values;
        const agents = runCommand
          .agents(wanted('InstanceIds'))
          .filter(({ ping }) => wanted('PingStatus')?.includes(ping) ?? true);
        const paging = { token: NextToken, limit: MaxResults };
        const page = call.page(call.visible(agents), { ...paging, key: ({ instance }) => instance.id });
        return { InstanceInformationList: page.items.map(agentShape), NextToken: page.token };
      }),
    },
  };
}
