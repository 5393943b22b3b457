import { z } from 'zod';
import type { AutoScaling, GroupState } from '../../auto-scaling/auto-scaling.ts';
import { orThrow, unsupported } from '../../errors.ts';
import { between } from '../../properties.ts';
import { newestFirst, type Operation, operation } from '../call.ts';
import { listOf } from '../query.ts';
import { activityShape, groupShape, hookShape, instanceShape } from './shapes.ts';

const NextToken = z.string().optional();
const filter = z.strictObject({ Name: z.string(), Values: listOf(z.string(), 5) });

const describeGroups = z.strictObject({
  AutoScalingGroupNames: listOf(z.string(), 100),
  Filters: listOf(filter),
  MaxRecords: between(1, 100).default(50),
  NextToken,
});
const describeInstances = z.strictObject({
  InstanceIds: listOf(z.string(), 50),
  MaxRecords: between(1, 50).default(50),
  NextToken,
});
const describeWarmPool = z.strictObject({ AutoScalingGroupName: z.string(), NextToken });
const describeHooks = z.strictObject({ AutoScalingGroupName: z.string(), LifecycleHookNames: listOf(z.string(), 50) });
const describeActivities = z.strictObject({
  AutoScalingGroupName: z.string().optional(),
  ActivityIds: listOf(z.string(), 50),
  MaxRecords: between(1, 100).default(100),
  NextToken,
});

export function autoScalingReads(autoScaling: AutoScaling): Record<string, Operation> {
  return {
    DescribeAutoScalingGroups: operation(describeGroups, (input, call) => {
      const tests = input.Filters.map(tagFilter);
      const groups = autoScaling
        .groups()
        .filter((group) => isAmong(input.AutoScalingGroupNames, group.name) && tests.every((test) => test(group)));
      const page = call.page(groups, { token: input.NextToken, limit: input.MaxRecords, key: ({ name }) => name });
      return {
        AutoScalingGroups: page.items.map((group) => ({ ...groupShape(group), ...warmPoolShape(group) })),
        NextToken: page.token,
      };
    }),

    DescribeAutoScalingInstances: operation(describeInstances, (input, call) => {
      const instances = autoScaling
        .groups()
        .flatMap((group) => group.instances.map((instance) => ({ ...instance, groupName: group.name })))
        .filter(({ id }) => isAmong(input.InstanceIds, id));
      const page = call.page(instances, { token: input.NextToken, limit: input.MaxRecords, key: ({ id }) => id });
      const AutoScalingInstances = page.items.map((instance) => ({
        ...instanceShape(instance),
        AutoScalingGroupName: instance.groupName,
        HealthStatus: instance.health.toUpperCase(),
      }));
      return { AutoScalingInstances, NextToken: page.token };
    }),

    DescribeWarmPool: operation(describeWarmPool, ({ AutoScalingGroupName: name, NextToken: token }, call) => {
      const group = orThrow(autoScaling.group(name), 'ValidationError', `Group ${name} not found`);
      const page = call.page(group.warmPool?.instances ?? [], { token, limit: 50, key: ({ id }) => id });
      return { ...warmPoolShape(group), Instances: page.items.map(instanceShape), NextToken: page.token };
    }),

    DescribeLifecycleHooks: operation(describeHooks, ({ AutoScalingGroupName: name, LifecycleHookNames }) => {
      const { hooks } = orThrow(autoScaling.group(name), 'ValidationError', `Group ${name} not found`);
      const wanted = hooks.filter((hook) => isAmong(LifecycleHookNames, hook.LifecycleHookName));
      return { LifecycleHooks: wanted.map((hook) => hookShape(name, hook)) };
    }),

    DescribeScalingActivities: operation(describeActivities, (input, call) => {
      const { AutoScalingGroupName: wanted } = input;
      const names = wanted ? [wanted] : autoScaling.groups().map(({ name }) => name);
      const activities = names
        .flatMap((name) => autoScaling.activities(name).map((activity) => ({ ...activity, name })))
        .filter(({ id }) => isAmong(input.ActivityIds, id));
      const page = call.page(activities, {
        token: input.NextToken,
        limit: input.MaxRecords,
        key: ({ name, number }) => `${name} ${newestFirst(number)}`,
      });
      return {
        Activities: page.items.map((activity) => activityShape(activity.name, activity)),
        NextToken: page.token,
      };
    }),
  };
}

function warmPoolShape({ warmPool }: GroupState): object | undefined {
  return warmPool && { WarmPoolConfiguration: { MinSize: warmPool.size, PoolState: 'Stopped' } };
}

/** An empty list asks for everything. */
function isAmong(wanted: readonly string[], value: string): boolean {
  return wanted.length === 0 || wanted.includes(value);
}

function tagFilter({ Name, Values }: z.output<typeof filter>): (group: GroupState) => boolean {
  if (Name === 'tag-key') return ({ tags }) => tags.some(({ Key }) => Values.includes(Key));
  if (Name === 'tag-value') return ({ tags }) => tags.some(({ Value }) => Values.includes(Value));
  if (!Name.startsWith('tag:')) throw unsupported(`the filter ${Name}`);
  return ({ tags }) => tags.some(({ Key, Value }) => `tag:${Key}` === Name && Values.includes(Value));
}
