import { HOUR, sleep, systemClock } from '../../../shared/core/clock.ts';
import type { GroupState } from '../../cloud/auto-scaling/auto-scaling.ts';
import type { Services } from '../../services/services.ts';
import type { Operation, Physical, ResourceTypes } from '../resource-type.ts';
import type { Properties } from '../template.ts';

export const STACK_TAG = 'aws:cloudformation:stack-name';

/** `timeout` is how long CloudFormation waits for a group's instances. */
export function groupTypes({ cloud }: Services, timeout: (stackName: string) => number): ResourceTypes {
  const { autoScaling, ec2, runCommand } = cloud;

  async function awaitGroup(
    name: string,
    signal: AbortSignal,
    limit: number,
    isDone: (group: GroupState) => boolean,
  ): Promise<void> {
    const giveUpAt = systemClock.now() + limit;
    for (let group = autoScaling.group(name); group && !isDone(group); group = autoScaling.group(name)) {
      signal.throwIfAborted();
      if (systemClock.now() > giveUpAt) {
        const states = group.instances.map(({ id, state }) => `${id} is ${state}`).join(', ');
        throw new Error(`Group did not stabilize: ${states || 'it has no instance'}`);
      }
      await sleep(systemClock, 100);
    }
  }

  function putTemplate(existing: string | undefined, properties: Properties): Physical {
    const { id, version } = ec2.putLaunchTemplate(existing, properties);
    return { id, attributes: { LatestVersionNumber: String(version) } };
  }

  function putDocument(id: string, { Content, DocumentType }: Properties): Physical {
    // Session Manager reads its documents from the stack.
    if (DocumentType !== 'Session') runCommand.putDocument(id, Content);
    return { id };
  }

  return {
    'AWS::EC2::LaunchTemplate': {
      properties: ['LaunchTemplateData', 'TagSpecifications'],
      hasVersions: true,
      create: (properties) => putTemplate(undefined, properties),
      update: ({ id }, properties) => putTemplate(id, properties),
      delete: ({ id }) => ec2.deleteLaunchTemplate(id),
    },
    'AWS::AutoScaling::AutoScalingGroup': {
      properties: [
        ...['MinSize', 'MaxSize', 'DesiredCapacity', 'VPCZoneIdentifier', 'LaunchTemplate', 'MixedInstancesPolicy'],
        ...['LifecycleHookSpecificationList', 'NewInstancesProtectedFromScaleIn', 'TargetGroupARNs', 'Tags'],
      ],
      create(properties, operation) {
        const id = operation.newName(255);
        autoScaling.createGroup(id, withStackTag(properties, operation));
        return { id };
      },
      update(physical, properties, operation) {
        autoScaling.updateGroup(physical.id, withStackTag(properties, operation));
        return physical;
      },
      settle: ({ id }, _properties, { signal, stack }) =>
        awaitGroup(id, signal, timeout(stack.name), ({ instances, minSize }) => {
          return instances.filter(({ state }) => state === 'InService').length >= minSize;
        }),
      async delete({ id }, _properties, { signal }) {
        autoScaling.emptyGroup(id);
        await awaitGroup(id, signal, HOUR, ({ instances }) => instances.length === 0);
        autoScaling.deleteGroup(id);
      },
    },
    'AWS::SSM::Document': {
      properties: ['Name', 'Content', 'DocumentType', 'UpdateMethod', 'Tags'],
      replacedBy: ['Name'],
      create: (properties, { newName }) => putDocument(String(properties.Name ?? newName(128)), properties),
      update: ({ id }, properties) => putDocument(id, properties),
      delete: ({ id }) => runCommand.deleteDocument(id),
    },
  };
}

function withStackTag(properties: Properties, { stack }: Operation): Properties {
  const tags = (properties.Tags ?? []) as unknown[];
  return { ...properties, Tags: [...tags, { Key: STACK_TAG, Value: stack.name, PropagateAtLaunch: true }] };
}
