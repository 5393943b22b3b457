/** The input of this lane's planners. */
import type { Activity, Group, Instance } from '../../../shared/clients/aws/auto-scaling.ts';
import type { Machine } from '../../../shared/clients/aws/ec2.ts';
import type { Target } from '../../../shared/clients/aws/targets.ts';
import type { Node, Pod, SigningRequest } from '../../../shared/clients/kubernetes/types.ts';
import { isUnknown, type Observed, type Unknown } from '../../../shared/core/observed.ts';
import { oncePer } from '../../../shared/core/once.ts';
import type { Fingerprints } from '../../../shared/nodes/rollout/fingerprints.ts';
import type { RolloutFacts } from '../../../shared/nodes/rollout/observe.ts';
import type { Rollout } from '../../../shared/nodes/rollout/stage.ts';
import { awaitsUserNetwork, type ClusterState } from '../../../shared/nodes/state/cluster-state.ts';
import { isInService, isOnStandby } from '../../../shared/nodes/state/lifecycle-state.ts';
import { limitsAt, type RolloutLimits } from '../../../shared/spec/revisions/rollout-limits.ts';
import type { GroupSpec } from '../../../shared/spec/spec.ts';
import type { Hibernation } from '../../../shared/store/table/hibernation.ts';
import type { JoinRecord, LeaveRecord } from '../../../shared/store/table/lifecycle.ts';
import type {
  Notice,
  Replacement,
  RolloutDeadline,
  Shortfall,
  UnhealthyCondition,
} from '../../../shared/store/table/replacements.ts';
import type { DrainRequest, ReplaceRequest } from '../../../shared/store/table/requests.ts';
import type { Resource } from '../resources/client.ts';
import type { Kind } from '../resources/definitions.ts';

/** What the table and EC2 say of one instance. */
export interface InstanceRecords {
  readonly id: string;
  /** Not read for an instance that needs no attention, nor for one that has a `sample`. */
  readonly machine: Observed<Machine | undefined>;
  readonly notices: readonly Notice[];
  readonly request?: ReplaceRequest;
  readonly unhealthy?: UnhealthyCondition;
  readonly replacement?: Replacement;
  readonly drainRequest?: DrainRequest;
  readonly join?: JoinRecord;
  readonly leave?: LeaveRecord;
}

/** An instance that one of the cluster's groups lists. */
export interface GroupMember extends InstanceRecords {
  readonly instance: Instance;
  readonly group: Group;
  readonly settings?: GroupSpec;
  /** Its own Node. Absent, too, while the API is silent. */
  readonly node?: Node;
  /** A Node of the same name exists, and belongs to another machine. */
  readonly hasForeignNode: boolean;
  /** Another machine from the same version of the launch template. It stands in until its own is read. */
  readonly sample?: Machine;
  /** Absent until they are read, which is only when something could be done to it now. */
  readonly pods?: Observed<readonly Pod[]>;
  readonly servingRequests: readonly SigningRequest[];
}

export interface World extends ClusterState, RolloutFacts {
  readonly hibernation?: Hibernation;
  /** Why nothing is known of any Node. */
  readonly apiError?: Unknown;
  /** The API listed its Nodes, but not its signing requests. */
  readonly unreadRequests?: Unknown;
  readonly members: readonly GroupMember[];
  readonly workers: readonly GroupMember[];
  /** Instances that have records, and that no group lists. */
  readonly unlistedInstances: readonly InstanceRecords[];
  /** The Nodes of no listed instance, whoever made them. */
  readonly otherNodes: readonly Node[];
  /** What this lane last reported to a rotation. Read only while one waits for the workers. */
  readonly workerGeneration?: number;
  /** Of the groups' `targetGroups`, by ARN. */
  readonly targets: ReadonlyMap<string, Observed<readonly Target[]>>;
  readonly rolloutDeadlines: readonly RolloutDeadline[];
  readonly shortfalls: readonly Shortfall[];
  readonly fingerprints: Fingerprints;
  /** By group. Read only for those in which a replacement is being undone. */
  readonly activities: ReadonlyMap<string, Observed<readonly Activity[]>>;
  /** By group. */
  readonly rollouts: ReadonlyMap<string, Rollout>;
  /** The outdated workers whose turn it may be. */
  readonly due: ReadonlySet<string>;
  /** A kind that the cluster does not know is absent. */
  readonly resources: Observed<Partial<Record<Kind, readonly Resource[]>>>;
}

export function byGroup(members: readonly GroupMember[]): GroupMember[][] {
  return [...Map.groupBy(members, ({ group }) => group).values()];
}

export function oldestFirst(a: GroupMember, b: GroupMember): number {
  return (a.node?.createdAt ?? 0) - (b.node?.createdAt ?? 0);
}

/** At the group's present size. A group that the spec does not know may replace nothing by choice. */
export function limitsOf({ settings, group }: GroupMember): RolloutLimits {
  return settings ? limitsAt(settings, group.desired) : { maxSurge: 0, maxUnavailable: 0 };
}

export function machineState({ machine }: InstanceRecords): string | undefined {
  return isUnknown(machine) ? undefined : machine?.state;
}

export function isDead(records: InstanceRecords): boolean {
  return ['shutting-down', 'terminated'].includes(machineState(records) ?? '');
}

/** Whether it is a working node of its group: not joining, not terminating, and not put on Standby by somebody else. */
export function isEstablished(member: GroupMember): boolean {
  const { instance, replacement, join } = member;
  const isHeld = isInService(instance) || (replacement !== undefined && isOnStandby(instance));
  return isHeld && !join && !isDead(member);
}

export const hasNoNetworkYet = oncePer(({ spec, members }: Pick<World, 'spec' | 'members'>): boolean => {
  const nodes = members.flatMap(({ node }) => node ?? []);
  return awaitsUserNetwork(spec, nodes);
});
