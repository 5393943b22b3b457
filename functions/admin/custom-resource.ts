/** The requests that CloudFormation sends for a custom resource, and the response to them. */
import type {
  IMAGE_RESOURCE,
  ImageProperties,
  LAST_SNAPSHOT_RESOURCE,
  LastSnapshotProperties,
  READY_RESOURCE,
  ReadyProperties,
  SPEC_RESOURCE,
  SpecProperties,
  TARGET_GROUP_RESOURCE,
  TargetGroupProperties,
  VPC_RESOURCE,
  VpcProperties,
  ZONES_RESOURCE,
  ZonesProperties,
} from '../../shared/api/custom-resources.ts';
import { timeoutsOn } from '../../shared/clients/timeout.ts';
import type { Clock } from '../../shared/core/clock.ts';
import { withRetries } from './retry.ts';

export type ResourceRequest = {
  readonly RequestType: 'Create' | 'Update' | 'Delete';
  readonly ResponseURL: string;
  readonly StackId: string;
  readonly RequestId: string;
  readonly LogicalResourceId: string;
  readonly PhysicalResourceId?: string;
  /** Not from CloudFormation: Muster sets it when one invocation hands the request to the next. */
  readonly startedAt?: number;
} & (
  | { readonly ResourceType: typeof IMAGE_RESOURCE; readonly ResourceProperties: ImageProperties }
  | { readonly ResourceType: typeof TARGET_GROUP_RESOURCE; readonly ResourceProperties: TargetGroupProperties }
  | { readonly ResourceType: typeof VPC_RESOURCE; readonly ResourceProperties: VpcProperties }
  | { readonly ResourceType: typeof ZONES_RESOURCE; readonly ResourceProperties: ZonesProperties }
  | { readonly ResourceType: typeof SPEC_RESOURCE; readonly ResourceProperties: SpecProperties }
  | { readonly ResourceType: typeof READY_RESOURCE; readonly ResourceProperties: ReadyProperties }
  | { readonly ResourceType: typeof LAST_SNAPSHOT_RESOURCE; readonly ResourceProperties: LastSnapshotProperties }
);

/** A response may have 4,096 bytes. */
const MAX_REASON = 1000;

export async function respond(request: ResourceRequest, clock: Clock, failure?: string): Promise<void> {
  const { StackId, RequestId, LogicalResourceId, PhysicalResourceId = firstIdOf(request) } = request;
  const outcome = failure ? { Status: 'FAILED', Reason: failure.slice(0, MAX_REASON) } : { Status: 'SUCCESS' };
  // Bytes, so that no content type is sent: the address is signed without one.
  const body = Buffer.from(JSON.stringify({ ...outcome, StackId, RequestId, LogicalResourceId, PhysicalResourceId }));
  await withRetries(clock, async () => {
    const { ok, status } = await timeoutsOn(clock)((signal) =>
      fetch(request.ResponseURL, { method: 'PUT', body, signal }),
    );
    if (!ok) throw new Error(`CloudFormation answered the response with ${status}`);
  });
}

/** An id never changes, since CloudFormation would then ask for the old one's deletion. */
function firstIdOf({ ResourceProperties: properties, LogicalResourceId }: ResourceRequest): string {
  return 'ImageId' in properties ? properties.ImageId : LogicalResourceId;
}
