/** The response to a request that CloudFormation sends for a custom resource. */
import { withRetries } from '../../clients/retry.ts';
import { timeoutsOn } from '../../clients/timeout.ts';
import type { Clock } from '../../core/clock.ts';

export interface CustomResourceRequest {
  readonly RequestType: 'Create' | 'Update' | 'Delete';
  readonly ResponseURL: string;
  readonly StackId: string;
  readonly RequestId: string;
  readonly LogicalResourceId: string;
  /** It never changes, since CloudFormation would then ask for the old one's deletion. */
  readonly PhysicalResourceId?: string;
}

export interface Outcome {
  readonly failure?: string;
  /** The resource's attributes. */
  readonly data?: Readonly<Record<string, string>>;
}

/** A response may have 4,096 bytes. */
const MAX_REASON = 1000;

export async function respond(request: CustomResourceRequest, clock: Clock, outcome: Outcome = {}): Promise<void> {
  const { StackId, RequestId, LogicalResourceId, PhysicalResourceId = LogicalResourceId } = request;
  const { failure, data: Data } = outcome;
  const result = failure ? { Status: 'FAILED', Reason: failure.slice(0, MAX_REASON) } : { Status: 'SUCCESS', Data };
  // Bytes, so that no content type is sent: the address is signed without one.
  const body = Buffer.from(JSON.stringify({ ...result, StackId, RequestId, LogicalResourceId, PhysicalResourceId }));
  await withRetries(clock, async () => {
    const { ok, status } = await timeoutsOn(clock)((signal) =>
      fetch(request.ResponseURL, { method: 'PUT', body, signal }),
    );
    if (!ok) throw new Error(`CloudFormation answered the response with ${status}`);
  });
}
