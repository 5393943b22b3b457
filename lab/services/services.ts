import type { OutgoingHttpHeaders } from 'node:http';
import type { Readable } from 'node:stream';
import type { Cloud } from '../cloud/cloud.ts';
import type { Policy } from '../cloud/iam/policies.ts';
import type { CodeStore } from '../lambda/code.ts';
import type { Functions } from '../lambda/functions.ts';
import type { Poller } from '../lambda/poller.ts';
import type { Fabric } from '../machines/fabric.ts';
import type { Journal } from './journal.ts';
import type { Moto } from './moto.ts';
import type { BucketState } from './s3/bucket-state.ts';

export interface ResourceResponse {
  readonly Status: string;
  readonly Reason?: string;
  readonly PhysicalResourceId: string;
  readonly Data?: Readonly<Record<string, string>>;
}

export interface HttpResponse {
  readonly status: number;
  readonly headers: OutgoingHttpHeaders;
  readonly body?: string | Buffer | Readable;
}

export interface Page {
  readonly status: number;
  readonly body: string;
}

/** The lab's account: all that a stack's resources are made of. */
export interface Services {
  readonly cloud: Cloud;
  readonly moto: Moto;
  readonly fabric: Fabric;
  readonly functions: Functions;
  readonly journal: Journal;
  /** Where functions and machines find the lab's endpoints. */
  readonly endpoint: string;
  readonly code: CodeStore;
  readonly pollers: Map<string, Poller>;
  /** What the lab knows of a bucket that moto does not act on, by its name. */
  readonly buckets: Map<string, BucketState>;
  /** The name of each table's partition key. */
  readonly partitionKeys: Map<string, string>;
  /** Resource policies by their own id. */
  readonly resourcePolicies: Map<string, Policy>;
  /** What CloudFront serves, by host name. */
  readonly websites: Map<string, (path: string) => Promise<Page>>;
  /** Custom resource requests that await their response, by the path of its address. */
  readonly awaitedResponses: Map<string, (response: ResourceResponse) => void>;
  /** Resolves once the firewall and the proxies match the model. */
  syncNetwork(): Promise<void>;
}

export function wakePollers({ pollers }: Pick<Services, 'pollers'>, queueArn: string): void {
  for (const poller of pollers.values()) if (poller.queueArn === queueArn) poller.wake();
}
