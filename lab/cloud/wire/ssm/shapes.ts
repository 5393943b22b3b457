import { SECOND } from '../../../../shared/core/clock.ts';
import type { AgentStatus } from '../../run-command/agents.ts';
import { combinedOutput, MAX_STDERR, MAX_STDOUT } from '../../run-command/output.ts';
import {
  type Command,
  countOf,
  type Detail,
  errorCount,
  isDone,
  STATUSES,
  statusOf,
} from '../../run-command/records.ts';
import type { InvocationRef } from '../../run-command/run-command.ts';

const NOT_STARTED = -1;

export function commandShape(command: Command): object {
  return {
    ...identityOf(command),
    RequestedDateTime: command.requestedAt / SECOND,
    ExpiresAfter: command.expiresAt / SECOND,
    Parameters: Object.fromEntries(Object.entries(command.parameters).map(([name, value]) => [name, [value]])),
    InstanceIds: command.invocations.map(({ instanceId }) => instanceId),
    Status: statusOf(command),
    StatusDetails: statusOf(command),
    MaxConcurrency: command.maxConcurrency,
    MaxErrors: command.maxErrors,
    TimeoutSeconds: command.timeoutSeconds,
    TargetCount: command.invocations.length,
    CompletedCount: command.invocations.filter(isDone).length,
    ErrorCount: errorCount(command),
    DeliveryTimedOutCount: countOf(command, 'DeliveryTimedOut'),
  };
}

export function invocationShape({ command, invocation }: InvocationRef, hasDetails: boolean): object {
  const plugins = (hasDetails ? command.stepNames : []).map((Name) => {
    const step = invocation.steps.find(({ name }) => name === Name);
    return {
      Name,
      ...statusShape(step?.detail ?? invocation.detail),
      ResponseCode: step?.exitCode ?? NOT_STARTED,
      ResponseStartDateTime: step && step.startedAt / SECOND,
      ResponseFinishDateTime: step && step.endedAt / SECOND,
      Output: step ? combinedOutput(step) : '',
    };
  });
  return {
    ...identityOf(command),
    ...statusShape(invocation.detail),
    InstanceId: invocation.instanceId,
    RequestedDateTime: command.requestedAt / SECOND,
    CommandPlugins: plugins,
  };
}

export function stepShape({ command, invocation }: InvocationRef, PluginName: string): object {
  const step = invocation.steps.find(({ name }) => name === PluginName);
  return {
    ...identityOf(command),
    ...statusShape(step?.detail ?? invocation.detail),
    InstanceId: invocation.instanceId,
    PluginName,
    ResponseCode: step?.exitCode ?? NOT_STARTED,
    ExecutionStartDateTime: step ? new Date(step.startedAt).toISOString() : '',
    ExecutionEndDateTime: step ? new Date(step.endedAt).toISOString() : '',
    StandardOutputContent: step?.stdout.slice(0, MAX_STDOUT) ?? '',
    StandardErrorContent: step?.stderr.slice(0, MAX_STDERR) ?? '',
  };
}

export function agentShape({ instance, ping, lastPingAt }: AgentStatus): object {
  return {
    InstanceId: instance.id,
    PingStatus: ping,
    LastPingDateTime: lastPingAt / SECOND,
    PlatformType: 'Linux',
    ResourceType: 'EC2Instance',
    IPAddress: instance.address,
  };
}

function identityOf({ id, documentName, comment }: Command): object {
  return { CommandId: id, DocumentName: documentName, DocumentVersion: '$DEFAULT', Comment: comment };
}

function statusShape(detail: Detail): object {
  return { Status: STATUSES[detail], StatusDetails: detail };
}
