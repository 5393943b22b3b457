/** The events that AWS publishes about an instance. */
import { ACCOUNT, REGION } from '../account.ts';
import type { EventEntry } from '../events.ts';
import { type Instance, instanceArn } from './instance.ts';

export function stateChange({ id, state }: Instance): EventEntry {
  return {
    source: 'aws.ec2',
    detailType: 'EC2 Instance State-change Notification',
    resources: [instanceArn(id)],
    detail: { 'instance-id': id, state },
  };
}

export function spotWarning(instance: Instance): EventEntry {
  return {
    source: 'aws.ec2',
    detailType: 'EC2 Spot Instance Interruption Warning',
    resources: [zonalArn(instance)],
    detail: { 'instance-id': instance.id, 'instance-action': 'terminate' },
  };
}

export function rebalanceRecommendation(instance: Instance): EventEntry {
  return {
    source: 'aws.ec2',
    detailType: 'EC2 Instance Rebalance Recommendation',
    resources: [zonalArn(instance)],
    detail: { 'instance-id': instance.id },
  };
}

/** AWS Health names instances by id, and writes its times as HTTP does. */
export function retirement({ id }: Instance, event: { id: string; now: number; at: number }): EventEntry {
  const code = 'AWS_EC2_INSTANCE_RETIREMENT_SCHEDULED';
  const startTime = new Date(event.at).toUTCString();
  return {
    source: 'aws.health',
    detailType: 'AWS Health Event',
    resources: [id],
    detail: {
      eventArn: `arn:aws:health:${REGION}::event/EC2/${code}/${code}_${event.id}`,
      service: 'EC2',
      eventTypeCode: code,
      eventTypeCategory: 'scheduledChange',
      eventScopeCode: 'ACCOUNT_SPECIFIC',
      communicationId: `${event.id}-1`,
      startTime,
      endTime: startTime,
      lastUpdatedTime: new Date(event.now).toUTCString(),
      statusCode: 'upcoming',
      eventRegion: REGION,
      eventDescription: [
        { language: 'en_US', latestDescription: `The host of ${id} is failing, and will be retired.` },
      ],
      affectedEntities: [{ entityValue: id }],
      affectedAccount: ACCOUNT,
      page: '1',
      totalPages: '1',
    },
  };
}

/** Spot notices have the zone where other ARNs have the region, and no account. */
function zonalArn({ id, zone }: Instance): string {
  return `arn:aws:ec2:${zone}:instance/${id}`;
}
