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
import type { Meter, Sample } from './metrics/metrics.ts';
import type { Action, Plan, Wait } from './plan.ts';

/** What a lane gets for one pass, beside its own clients. */
export interface Pass {
  readonly spec: Spec;
  readonly pauses: readonly Pause[];
  /** Those of the lane's pass before this one. */
  readonly lastWaits: readonly Wait[];
  readonly clock: Clock;
  readonly table: TableReader;
  readonly leases: Pick<Leases, 'isHeld'>;
  /** Writes all or nothing, and only while the lease is held. */
  readonly save: (...writes: Write[]) => Promise<void>;
  readonly wake: Wake;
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
  /** How the cluster stands, for its metrics. */
  gauges?(snapshot: Snapshot): readonly Sample[];
  /** What an action that succeeded adds to the metrics. */
  samplesOf?(action: A, now: number): readonly Sample[];
  /** A change to any of these cuts the pause between two passes short. */
  readonly watches: readonly Watchable[];
  /** Waits that a change to one kind of object ends. While there are no others, the rest are ignored. */
  readonly endedBy?: Partial<Record<WaitReason, Watchable>>;
  /** Waits that a message ends, or that last long anyway. The lane does not stay up to poll them. */
  readonly sleepsThrough?: readonly WaitReason[];
  /** For a lane whose slowest action outlasts TIME_FOR_A_PASS. */
  readonly timeForAPass?: number;
  /** Keeps what messages say that cannot be read back, with or without the lease. Answers whether a pass is owed. */
  receive?(messages: readonly string[], context: ReceiveContext & Clients): Promise<boolean>;
  /** Runs the job that a message names, in place of the lane's passes. Answers whether there was one. */
  runJob?(invocation: Invocation<Clients>): Promise<boolean>;
}

/** What the runner itself needs. */
export interface RunnerClients {
  readonly table: Table;
  readonly leases: Leases;
  readonly wake: Wake;
  kubernetes(host: string): Pick<Kubernetes, 'watch'>;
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
  connect(withTimeout: WithTimeout): RunnerClients & Clients;
}
