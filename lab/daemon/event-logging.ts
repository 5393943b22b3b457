import { TAGS } from '../../shared/core/names.ts';
import type { Cloud } from '../cloud/cloud.ts';
import type { Journal } from '../services/journal.ts';
import { type StackEvent, USER_INITIATED } from '../stack/stacks.ts';

export function logCloudEvents(cloud: Cloud, journal: Journal): void {
  cloud.ec2.onChange(({ id, state, tags, failure }) => {
    if (failure) journal.write('lab', `${id}: ${failure}`);
    if (['running', 'stopped', 'terminated'].includes(state))
      journal.write('ec2', `${id} of ${tags[TAGS.group]} is ${state}`);
  });
  cloud.calls.onCall(({ caller, error }) => {
    if (error && !caller.session && /AccessDenied|Unauthorized/.test(error.code))
      journal.write('iam', `${caller.name}: ${error.message}`);
  });
}

/** Groups and custom resources take long enough to be worth a line, and a function's update explains its fresh log. */
export function reportStackEvent(
  { stack, resource, status, reason }: StackEvent,
  cloud: Cloud,
  journal: Journal,
): void {
  const isNewCode = resource?.type === 'AWS::Lambda::Function' && status === 'UPDATE_COMPLETE';
  if (!resource || status.endsWith('_FAILED') || isNewCode || /^Custom::|AutoScalingGroup$/.test(resource.type)) {
    const why = reason && reason !== USER_INITIATED ? `: ${reason}` : '';
    journal.write('stack', `${resource?.logicalId ?? stack.name} ${status}${why}`);
  }
  if (resource) return;
  cloud.events.publish({
    source: 'aws.cloudformation',
    detailType: 'CloudFormation Stack Status Change',
    resources: [stack.id],
    detail: { 'stack-id': stack.id, 'status-details': { status } },
  });
}
