/** The input of this lane's planners, and lookups in it. */
import type { Group, Instance } from '../../../shared/clients/aws/auto-scaling.ts';
import type { Machine } from '../../../shared/clients/aws/ec2.ts';
import type { Invocation } from '../../../shared/clients/aws/run-command.ts';
import type { Target } from '../../../shared/clients/aws/targets.ts';
import type { Member } from '../../../shared/clients/etcd.ts';
import type { EtcdVolume, VolumeSnapshot } from '../../../shared/clients/etcd-volumes.ts';
import type { LegacyToken, Node, Pod } from '../../../shared/clients/kubernetes/types.ts';
import type { Snapshot } from '../../../shared/clients/snapshots/snapshots.ts';
import { blockDisruption, mayDisrupt } from '../../../shared/controller/disruption.ts';
import type { Step } from '../../../shared/controller/plan.ts';
import { CONTROL_PLANE_GROUP } from '../../../shared/core/names.ts';
import { knownOrNone, type Observed } from '../../../shared/core/observed.ts';
import type { Terminations } from '../../../shared/nodes/drain/world.ts';
import type { Joins } from '../../../shared/nodes/join/world.ts';
import type { Fingerprints } from '../../../shared/nodes/rollout/fingerprints.ts';
import type { RolloutFacts } from '../../../shared/nodes/rollout/observe.ts';
import { type ClusterState, instancesOf, isNodeOf, isTerminated } from '../../../shared/nodes/state/cluster-state.ts';
import type { MemberHealth } from '../../../shared/nodes/state/etcd-members.ts';
import type { BackupState } from '../../../shared/store/table/backups.ts';
import { isRestoring } from '../../../shared/store/table/cluster.ts';
import type { StateRecord } from '../../../shared/store/table/control-plane.ts';
import type { Hibernation } from '../../../shared/store/table/hibernation.ts';
import type { JoinRecord } from '../../../shared/store/table/lifecycle.ts';
import type { LaneReport } from '../../../shared/store/table/reports.ts';
import type { ReplaceRequest, RestoreRequest, RotationRequest } from '../../../shared/store/table/requests.ts';
import type { PodRoles } from '../pod-roles/observe.ts';
import { findState } from './records.ts';

export interface Records {
  readonly stateRecords: readonly StateRecord[];
  readonly replaceRequests: readonly ReplaceRequest[];
  readonly restoreRequest?: RestoreRequest;
  readonly rotationRequest?: RotationRequest;
  readonly hibernation?: Hibernation;
  readonly backups: BackupState;
}

/** One member's own member list. */
export interface MemberView {
  readonly instanceId: string;
  readonly members: readonly Member[];
}

/** Read only for machines whose etcd is silent. */
export interface MachineHealth {
  readonly impaired: Observed<readonly string[]>;
  readonly onlineAgents: Observed<readonly string[]>;
}

/** Each is read only while a rotation needs it. */
export interface RotationFacts {
  readonly workerGeneration?: Observed<{ readonly generation: number } | undefined>;
  readonly legacyTokens?: Observed<readonly LegacyToken[]>;
  readonly reports?: Observed<readonly LaneReport[]>;
}

/** Inputs for the scripts that run outside a join: shutdown, audit upload and recovery. */
export interface Scripts {
  /** Read only during a recovery. */
  readonly snapshots: Observed<readonly Snapshot[]>;
  readonly invocations: Observed<readonly Invocation[]>;
}

export interface ControlPlane
  extends ClusterState,
    Joins,
    Terminations,
    Records,
    RolloutFacts,
    MachineHealth,
    Scripts,
    RotationFacts {
  /** Whether the authorities have ever served a cluster. Read only while the table does not say so. */
  readonly wasInitialised: Observed<boolean>;
  readonly machines: Observed<readonly Machine[]>;
  readonly volumes: Observed<readonly EtcdVolume[]>;
  /** Only a recovery makes any, so they are not read before the first. */
  readonly volumeSnapshots: Observed<readonly VolumeSnapshot[]>;
  readonly members: Observed<readonly MemberHealth[]>;
  /** Read only when no member has a quorum behind it. */
  readonly views: readonly MemberView[];
  /** By member: when its certificates expire. Read only until that is recorded. */
  readonly expiries: ReadonlyMap<string, number>;
  readonly targets: Observed<readonly Target[]>;
  /** Addresses of the members whose API server answers that it is ready. */
  readonly readyApis: readonly string[];
  readonly nodes: Observed<readonly Node[]>;
  /** The control-plane nodes' pods. Read only when a voluntary change is due. */
  readonly components: Observed<readonly Pod[]>;
  /** The same pods. Read only with `clusterLogging`, while the API answers. */
  readonly podsForLogs?: Observed<readonly Pod[]>;
  readonly fingerprints: Fingerprints;
  /** Read only while the API answers. */
  readonly podRoles?: Observed<PodRoles>;
  /** Read only when a defragmentation is due. */
  readonly isBackupRunning?: Observed<boolean>;
  /** Where this pass reaches the API. */
  readonly apiHost: string;
}

export function groupOf({ groups }: ClusterState): Group | undefined {
  return groups.find(({ role }) => role === 'control-plane');
}

export function instanceOf(world: ClusterState, id: string): Instance | undefined {
  return instancesOf(world, 'control-plane').find((instance) => instance.id === id);
}

/** In a fixed order, so that a choice among equals is the same in every pass. */
export function inService(world: ClusterState): Instance[] {
  return instancesOf(world, 'control-plane')
    .filter(({ id, state }) => state === 'InService' && !isFormer(world, id))
    .sort((a, b) => (a.id < b.id ? -1 : 1));
}

export function machineOf({ machines }: ControlPlane, id: string): Machine | undefined {
  return knownOrNone(machines).find((machine) => machine.id === id);
}

export function invocationOf({ invocations }: ControlPlane, id: string, commandId?: string): Invocation | undefined {
  return knownOrNone(invocations).find((each) => each.commandId === commandId && each.instanceId === id);
}

export function memberOf({ members }: ControlPlane, id: string): MemberHealth | undefined {
  return knownOrNone(members).find((member) => member.name === id);
}

export function nodeOf({ nodes }: ControlPlane, instance: Instance): Node | undefined {
  return knownOrNone(nodes).find((node) => node.name === instance.id && isNodeOf(node, instance));
}

export function currentSize(world: ControlPlane): number {
  return findState(world, 'size')?.size ?? world.spec.controlPlaneSize;
}

export function isFormer({ init }: ClusterState, id: string): boolean {
  return init?.recovery?.former.includes(id) === true;
}

/** The join whose turn it is. While there is one, nothing else may change the membership. */
export function joinInProgress(world: ControlPlane): JoinRecord | undefined {
  const counts = (id: string): boolean => !(isRestoring(world.init) && isFormer(world, id));
  return world.joins.find(({ id, record }) => record?.deadline !== undefined && counts(id))?.record;
}

/** kubeadm has not been sent to the machine: the token's id, or `isInit`, is recorded before that. */
export function isBeforeKubeadm({ isInit, attempt }: JoinRecord): boolean {
  return !isInit && !attempt.tokenId;
}

/** Puts the join back in the queue. Its machine is prepared again when it is next admitted. */
export function resetJoin(record: JoinRecord): JoinRecord {
  const number = record.attempt.number + 1;
  return { ...record, deadline: undefined, versions: undefined, firstAttempt: number, attempt: { number } };
}

/** EC2 says that it is terminated, or has not known it for the whole grace period. */
export function isGone(world: ControlPlane, id: string): boolean {
  const hasLasted = (since?: number): boolean =>
    since !== undefined && world.now >= since + world.spec.timers.absenceGrace;
  const termination = world.terminations.find((each) => each.id === id);
  if (isTerminated(termination?.machine)) return true;
  if (termination && !termination.machine && !termination.instance) {
    return termination.hasLeft || hasLasted(termination.record?.absentSince);
  }
  const restart = findState(world, 'revival', id);
  return restart?.condition === 'missing' && isMissing(world, id) && hasLasted(restart.since);
}

/** Its group lists it, and EC2 does not. */
export function isMissing(world: ControlPlane, id: string): boolean {
  return Array.isArray(world.machines) && instanceOf(world, id) !== undefined && !machineOf(world, id);
}

export function isPaused(world: ClusterState): boolean {
  return !mayDisrupt(world, CONTROL_PLANE_GROUP);
}

export function awaitResume(world: ClusterState, subject: string, what: string): Step<never> {
  return blockDisruption(world, { subject, what, group: CONTROL_PLANE_GROUP });
}
