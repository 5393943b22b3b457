/** Parses Spot warnings, rebalance recommendations and scheduled events from EventBridge. */
import * as z from 'zod';
import { MINUTE } from '../../../shared/core/clock.ts';
import { INSTANCE_ID_PATTERN } from '../../../shared/core/names.ts';
import type { Notice } from '../../../shared/store/table/replacements.ts';

const SPOT_WARNING_LEAD = 2 * MINUTE;

const time = z.string().transform(Date.parse).pipe(z.number());
const envelope = z.object({ source: z.string(), 'detail-type': z.string() });
const spotEvent = z.object({ time, detail: z.object({ 'instance-id': z.string().regex(INSTANCE_ID_PATTERN) }) });
const healthEvent = z.object({
  time,
  resources: z.array(z.string()).catch([]),
  detail: z.object({
    service: z.literal('EC2'),
    eventTypeCategory: z.literal('scheduledChange'),
    eventTypeCode: z.string().max(200),
    statusCode: z.enum(['open', 'upcoming', 'closed']).optional(),
    startTime: time.optional().catch(undefined),
    affectedEntities: z.array(z.object({ entityValue: z.string() })).catch([]),
  }),
});

/** Returns undefined for a message that is not a notice, and only wakes the lane. An unreadable notice gives `[]`. */
export function noticesIn(body: string): Notice[] | undefined {
  const event = parse(body);
  const { data } = envelope.safeParse(event);
  switch (`${data?.source} ${data?.['detail-type']}`) {
    case 'aws.ec2 EC2 Spot Instance Interruption Warning':
      return parseSpotEvent(event).map((about) => ({
        ...about,
        kind: 'spot-warning',
        dueAt: about.at + SPOT_WARNING_LEAD,
      }));
    case 'aws.ec2 EC2 Instance Rebalance Recommendation':
      return parseSpotEvent(event).map((about) => ({ ...about, kind: 'rebalance' }));
    case 'aws.health AWS Health Event':
      return scheduledEvents(event);
    default:
      return undefined;
  }
}

export function isLaunch(body: string): boolean {
  return envelope.safeParse(parse(body)).data?.source === 'aws.autoscaling';
}

function parseSpotEvent(event: unknown): Pick<Notice, 'instanceId' | 'at'>[] {
  const { data } = spotEvent.safeParse(event);
  return data ? [{ instanceId: data.detail['instance-id'], at: data.time }] : [];
}

function scheduledEvents(event: unknown): Notice[] {
  const { data } = healthEvent.safeParse(event);
  if (!data) return [];
  const { affectedEntities, startTime: dueAt, eventTypeCode: code, statusCode } = data.detail;
  const closed = statusCode === 'closed' ? { isClosed: true } : {};
  return [...new Set([...data.resources, ...affectedEntities.map(({ entityValue }) => entityValue)])]
    .filter((id) => INSTANCE_ID_PATTERN.test(id))
    .map((instanceId) => ({ instanceId, kind: 'scheduled-event', at: data.time, dueAt, code, ...closed }));
}

function parse(body: string): unknown {
  try {
    return JSON.parse(body);
  } catch {
    return undefined;
  }
}
