/** What the planners of a termination read. */
import type { Instance } from '../../clients/aws/auto-scaling.ts';
import type { Machine } from '../../clients/aws/ec2.ts';
import type { Budget, Deployment, Endpoint, Node, Pod } from '../../clients/kubernetes/types.ts';
import type { Role } from '../../core/names.ts';
import type { Observed } from '../../core/observed.ts';
import type { LeaveRecord } from '../../store/table/lifecycle.ts';
import type { RefusalRecord } from '../../store/table/refusals.ts';
import type { DrainRequest } from '../../store/table/requests.ts';
import type { ClusterState } from '../state/cluster-state.ts';

/** One instance that is on its way out, or may be, with all that its next step depends on. */
export interface Termination {
  readonly id: string;
  readonly group: string;
  readonly record?: LeaveRecord;
  readonly drainRequest?: DrainRequest;
  /** Its departure was closed before. */
  readonly hasLeft: boolean;
  /** Absent when no group lists it. */
  readonly instance?: Instance;
  readonly machine: Observed<Machine | undefined>;
  /** Its own Node: never a namesake. */
  readonly node: Observed<Node | undefined>;
  /** Read while it is being drained or reopened, and once its machine is terminated. */
  readonly pods: Observed<readonly Pod[]>;
}

export interface Terminations {
  readonly role: Role;
  readonly terminations: readonly Termination[];
  readonly budgets: Observed<readonly Budget[]>;
  /** Like the surges, by pod UID. */
  readonly refusals: ReadonlyMap<string, RefusalRecord>;
  readonly surges: ReadonlyMap<string, Observed<Surge>>;
  /** By the pods that stay on drained nodes. */
  readonly volumesInUse: Observed<readonly string[]>;
}

export type TerminationWorld = ClusterState & Terminations;

export interface Surge {
  readonly deployment: Deployment;
  /** The pods that the Deployment controls. Like the endpoints, they are read once the old pod is detached. */
  readonly successors: readonly Pod[];
  readonly endpoints: readonly Endpoint[];
}
