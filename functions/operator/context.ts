import type { AutoScaling } from '../../shared/clients/aws/auto-scaling.ts';
import type { Wake } from '../../shared/clients/aws/queues.ts';
import type { Identify } from '../../shared/clients/aws/sts.ts';
import type { Table, Write } from '../../shared/clients/aws/table.ts';
import type { Bucket } from '../../shared/clients/snapshots/bucket.ts';
import type { Clock } from '../../shared/core/clock.ts';
import type { Log } from '../../shared/core/log.ts';
import type { Spec } from '../../shared/spec/spec.ts';

/** None of these clients reaches into the cluster, or even its VPC. */
export interface OperatorClients {
  readonly clock: Clock;
  readonly log: Log;
  readonly table: Table;
  readonly wake: Wake;
  readonly stsHost: string;
  readonly identify: Identify;
  readonly autoScaling: Pick<AutoScaling, 'groups'>;
  readonly snapshots: Pick<Bucket, 'list' | 'isValid'>;
}

export interface Context extends OperatorClients {
  readonly spec: Spec;
  /** The caller's ARN. */
  readonly by?: string;
  /** Makes the command's change, and records who gave it. `subject` is the instance or group that it is about. */
  commit(write: Write, subject?: string): Promise<void>;
}
