/** What publishing a spec needs. */
import type { Secret } from '../../../shared/clients/aws/secrets.ts';
import type { Stack } from '../../../shared/clients/aws/stack.ts';
import type { Table } from '../../../shared/clients/aws/table.ts';
import type { Clock } from '../../../shared/core/clock.ts';
import type { Pki } from '../../../shared/pki/rotation.ts';
import type { StartFrom } from '../../../shared/spec/schema/backups.ts';
import type { BackupBucket } from '../../../shared/store/backup-bucket.ts';
import type { Location } from '../../../shared/store/bucket.ts';

export interface SpecClients {
  readonly clock: Clock;
  readonly table: Table;
  readonly stack: Stack;
  readonly location: Location;
  readonly authorities: Secret;
  readonly signingKeys: Secret;
  readonly pki: Pki;
  readonly archive: BackupBucket;
  otherBucket(name: string): Pick<BackupBucket, 'readClusterInfo'>;
  kept(startFrom: StartFrom): SourceCluster;
  /** The load balancers in the VPC that a controller has made for a cluster of this name. */
  loadBalancers(): Promise<string[]>;
}

export interface SourceCluster {
  readonly authorities: Secret;
  readonly archive: BackupBucket;
  /** The cluster's instances in this account and that region that EC2 does not report as terminated. */
  machines(region: string): Promise<string[]>;
}
