/** What publishing a spec needs. */
import type { Secret } from '../../../shared/clients/aws/secrets.ts';
import type { Stack } from '../../../shared/clients/aws/stack.ts';
import type { Table } from '../../../shared/clients/aws/table.ts';
import type { Clock } from '../../../shared/core/clock.ts';
import type { StartFrom } from '../../../shared/spec/schema/installation.ts';
import type { Archive } from '../backup-bucket.ts';

export interface Publisher {
  readonly clock: Clock;
  readonly table: Table;
  readonly stack: Stack;
  readonly authorities: Secret;
  readonly archive: Archive;
  kept(startFrom: StartFrom): Kept;
  /** Those in the VPC that a controller has made for a cluster of this name. */
  loadBalancers(): Promise<string[]>;
}

export interface Kept {
  readonly authorities: Secret;
  readonly archive: Archive;
  /** The cluster's instances that EC2 does not report as terminated. */
  machines(): Promise<string[]>;
}
