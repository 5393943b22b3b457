import { z } from 'zod';
import { ignored, integer } from '../../cloud/properties.ts';
import { listOf } from '../../cloud/wire/query.ts';
import type { Revision } from '../../stack/revision.ts';
import type { Stack, StackEvent, Stacks } from '../../stack/stacks.ts';
import { getStack, type Operation, operation } from './requests.ts';

const EVENTS_PER_PAGE = 100;

const named = z.strictObject({ StackName: z.string() });
const events = named.extend({ NextToken: integer.optional() });

export function stackReads(stacks: Stacks): Record<string, Operation> {
  const resources = ({ StackName }: z.output<typeof named>): object[] => resourceShapes(getStack(stacks, StackName));
  return {
    DescribeStacks: operation(named.partial(), ({ StackName }) => ({
      Stacks: (StackName === undefined ? stacks.all() : [getStack(stacks, StackName)]).map(stackShape),
    })),
    ListStacks: operation(z.strictObject({ StackStatusFilter: listOf(z.string()) }), ({ StackStatusFilter }) => ({
      StackSummaries: stacks
        .all()
        .filter(({ status }) => StackStatusFilter.length === 0 || StackStatusFilter.includes(status))
        .map(stackShape),
    })),
    DescribeStackEvents: operation(events, ({ StackName, NextToken }) => {
      const all = getStack(stacks, StackName).events;
      const end = NextToken ?? all.length;
      const start = Math.max(0, end - EVENTS_PER_PAGE);
      const page = all.slice(start, end).map((event, index) => eventShape(event, start + index));
      return { StackEvents: page.reverse(), NextToken: start || undefined };
    }),
    GetTemplate: operation(named.extend({ TemplateStage: ignored }), ({ StackName }) => ({
      TemplateBody: getStack(stacks, StackName).revision?.body,
    })),
    ListStackResources: operation(named, (input) => ({ StackResourceSummaries: resources(input) })),
    DescribeStackResources: operation(named, (input) => ({ StackResources: resources(input) })),
    ListExports: operation(z.strictObject({}), () => ({
      Exports: stacks
        .all()
        .flatMap(({ stack, outputs }) =>
          outputs.flatMap(({ ExportName: Name, OutputValue: Value }) =>
            Name ? [{ ExportingStackId: stack.id, Name, Value }] : [],
          ),
        ),
    })),
  };
}

export function parameterShapes({ parameters, resolvedParameters }: Revision): object[] {
  return Object.entries(parameters).map(([ParameterKey, ParameterValue]) => ({
    ParameterKey,
    ParameterValue,
    ResolvedValue: resolvedParameters[ParameterKey],
  }));
}

function stackShape({ stack, status, events, revision, outputs, hasTerminationProtection }: Stack): object {
  return {
    StackId: stack.id,
    StackName: stack.name,
    StackStatus: status,
    StackStatusReason: events.findLast(({ resource }) => !resource)?.reason,
    CreationTime: events[0]?.at,
    Description: revision?.template.Description,
    Parameters: revision && parameterShapes(revision),
    Outputs: outputs,
    Tags: Object.entries(revision?.tags ?? {}).map(([Key, Value]) => ({ Key, Value })),
    EnableTerminationProtection: hasTerminationProtection,
  };
}

function eventShape({ at, stack, resource, status, reason }: StackEvent, index: number): object {
  return {
    EventId: `${resource?.logicalId ?? stack.name}-${status}-${index}`,
    StackId: stack.id,
    StackName: stack.name,
    Timestamp: at,
    LogicalResourceId: resource?.logicalId ?? stack.name,
    PhysicalResourceId: resource ? (resource.physicalId ?? '') : stack.id,
    ResourceType: resource?.type ?? 'AWS::CloudFormation::Stack',
    ResourceStatus: status,
    ResourceStatusReason: reason,
  };
}

function resourceShapes({ live, events }: Stack): object[] {
  return [...live.values()].map(({ logicalId, definition, physical }) => {
    const last = events.findLast(({ resource }) => resource?.logicalId === logicalId);
    return {
      LogicalResourceId: logicalId,
      PhysicalResourceId: physical.id,
      ResourceType: definition.Type,
      ResourceStatus: last?.status,
      LastUpdatedTimestamp: last?.at,
      Timestamp: last?.at,
    };
  });
}
