/** A lane is one controller: a Lambda function that observes, plans and applies in passes while it holds a lease. */
import type { Leases } from '../clients/aws/leases.ts';
import type { Wake } from '../clients/aws/queues.ts';
import type { Table, TableReader, Write } from '../clients/aws/table.ts';
import type { Kubernetes, Watchable } from '../clients/kubernetes/types.ts';
import type { WithTimeout } from '../clients/timeout.ts';
import type { Clock } from '../core/clock.ts';
import type { Log } from '../core/log.ts';
import type { LaneName } from '../core/names.ts';
import type { WaitReason } from '../core/wait-reasons.ts';
import type { Spec } from '../spec/spec.ts';
import type { Pause } from '../store/table/pauses.ts';
import type { LaneReport } from '../store/table/reports.ts';
import type { Answers } from './cache/answers.ts';
import type { Cache } from './cache/cache.ts';
import type { CachedPartitions } from './cache/items.ts';
import type { Meter, Sample } from './metrics/metrics.ts';
import type { Action, Plan, Wait } from './plan.ts';

/** What a lane gets for one pass, beside its own clients. */
export interface Pass {
  readonly spec: Spec;
  readonly pauses: readonly Pause[];
  /** The waits of the lane's previous pass. */
  readonly lastWaits: readonly Wait[];
  /** This pass answers a wake-up, and may be the last. So it must look at everything that could have caused one. */
  readonly isWoken: boolean;
  readonly clock: Clock;
  readonly table: TableReader;
  readonly leases: Pick<Leases, 'isHeld'>;
  /** Writes all or nothing, and only while the lease is held. */
  readonly save: (...writes: Write[]) => Promise<void>;
  readonly wake: Wake;
  readonly cache: Cache;
  readonly reuse: Answers['reuse'];
}

export interface ReceiveContext {
  readonly clock: Clock;
  readonly table: Table;
}

export interface Lane<Clients, Snapshot, A extends Action> {
  readonly name: LaneName;
  observe(context: Pass & Clients): Promise<Snapshot>;
  plan(snapshot: Snapshot): Plan<A>;
  apply(action: A, context: Pass & Clients, snapshot: Snapshot): Promise<void>;
  /** Metrics that describe the cluster's current state. */
  gauges?(snapshot: Snapshot): readonly Sample[];
  /** etcd's members, for the lane's report. */
  members?(snapshot: Snapshot): LaneReport['members'];
  /** What an action that succeeded adds to the metrics. */
  samplesOf?(action: A, now: number): readonly Sample[];
  /** A change to any of these cuts the pause between two passes short. */
  readonly watches: readonly Watchable[];
  /** The partitions of the table that are not read again in every pass. */
  readonly cachedPartitions?: CachedPartitions;
  /** The kind of object whose change ends each wait. While every wait is listed here, other changes are ignored. */
  readonly endedBy?: Partial<Record<WaitReason, Watchable>>;
  /** Waits that a message ends, or that last long anyway. The invocation does not keep running to poll them. */
  readonly sleepsThrough?: readonly WaitReason[];
  /** The factor by which the pause between passes grows while nothing moves. */
  readonly pauseGrowth?: number;
  /** In a large cluster it rests between passes while it is kept busy, so that each has more to do for what it reads. */
  readonly restsWhenLarge?: boolean;
  /** For a lane whose slowest action outlasts TIME_FOR_A_PASS. */
  readonly timeForAPass?: number;
  /** Stores what only the messages say, before the lease is taken. Returns whether a pass is needed. */
  receive?(messages: readonly string[], context: ReceiveContext & Clients): Promise<boolean>;
  /** Runs the job that a message names, in place of the lane's passes. Returns whether there was one. */
  runJob?(invocation: Invocation<Clients>): Promise<boolean>;
}

/** What the runner itself needs. */
export interface RunnerClients {
  readonly table: Table;
  readonly leases: Leases;
  readonly wake: Wake;
  kubernetes(host: string): Kubernetes;
}

export interface Invocation<Clients> {
  /** Unique to this invocation. */
  readonly holder: string;
  readonly endsAt: number;
  /** The bodies of the queue's messages that started it. */
  readonly messages: readonly string[];
  readonly clock: Clock;
  readonly log: Log;
  readonly meter: Meter;
  /** In place of MAX_UNCACHED_INSTANCES. */
  readonly maxUncachedInstances?: number;
  connect(withTimeout: WithTimeout): RunnerClients & Clients;
}
