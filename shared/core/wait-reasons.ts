/** No wait is endless and unnoticed: this says, for each reason, when a person is called and by which alarm. */
import { HOUR, MINUTE } from './clock.ts';

export const WAIT_ALARMS = [
  'RecoveryBlocked',
  'ControlPlaneStuck',
  'RepairSuspended',
  'JoinStuck',
  'DrainStuck',
  'RolloutHalted',
  'ReplacementStuck',
  'AddonFailing',
  'BackupFailing',
  'PauseForgotten',
  'WorkStuck',
] as const;

export type WaitAlarm = (typeof WAIT_ALARMS)[number];

export interface Patience {
  readonly alarm: WaitAlarm;
  readonly after: number;
  /** Its deadline, where it has one, ends it. Without this, a deadline is taken for the time of the next try. */
  readonly endsAtDeadline?: true;
  /** For long work, the time counts from the last sign of progress: fewer that wait, or a change in what they say. */
  readonly progress?: 'fewer' | 'news';
}

/** A test asks for an entry for every reason. */
export const PATIENCE: Partial<Record<WaitReason, Patience>> = {
  'quorum-lost': { alarm: 'RecoveryBlocked', after: 0 },
  'no-snapshot': { alarm: 'RecoveryBlocked', after: 0 },
  partition: { alarm: 'RecoveryBlocked', after: 5 * MINUTE },
  restoring: { alarm: 'RecoveryBlocked', after: 30 * MINUTE },

  'cluster-not-initialised': { alarm: 'ControlPlaneStuck', after: 30 * MINUTE },
  'membership-changing': { alarm: 'ControlPlaneStuck', after: HOUR, progress: 'fewer' },
  'etcd-unhealthy': { alarm: 'ControlPlaneStuck', after: 15 * MINUTE, endsAtDeadline: true },
  'etcd-full': { alarm: 'ControlPlaneStuck', after: 15 * MINUTE },
  'api-not-ready': { alarm: 'ControlPlaneStuck', after: 15 * MINUTE, endsAtDeadline: true },
  'last-voter': { alarm: 'ControlPlaneStuck', after: 30 * MINUTE },
  'preflight-failed': { alarm: 'ControlPlaneStuck', after: 30 * MINUTE },
  'snapshot-pending': { alarm: 'ControlPlaneStuck', after: 30 * MINUTE },
  reviving: { alarm: 'ControlPlaneStuck', after: 15 * MINUTE, endsAtDeadline: true },

  'repair-suspended': { alarm: 'RepairSuspended', after: 5 * MINUTE },

  'network-not-applied': { alarm: 'JoinStuck', after: 30 * MINUTE },
  'configuration-pending': { alarm: 'JoinStuck', after: 15 * MINUTE },
  'join-backoff': { alarm: 'JoinStuck', after: 15 * MINUTE },
  'agent-offline': { alarm: 'JoinStuck', after: 15 * MINUTE, endsAtDeadline: true },
  'script-running': { alarm: 'JoinStuck', after: 15 * MINUTE, endsAtDeadline: true },
  'node-not-ready': { alarm: 'JoinStuck', after: 15 * MINUTE, endsAtDeadline: true },

  'disruption-budget': { alarm: 'DrainStuck', after: HOUR, endsAtDeadline: true },
  'do-not-disrupt': { alarm: 'DrainStuck', after: HOUR, endsAtDeadline: true },
  'cordon-refused': { alarm: 'DrainStuck', after: 15 * MINUTE, endsAtDeadline: true },
  'pod-surging': { alarm: 'DrainStuck', after: HOUR, endsAtDeadline: true },
  'pods-terminating': { alarm: 'DrainStuck', after: HOUR, endsAtDeadline: true },
  'volumes-attached': { alarm: 'DrainStuck', after: 15 * MINUTE, endsAtDeadline: true },
  'target-draining': { alarm: 'DrainStuck', after: HOUR + 15 * MINUTE, endsAtDeadline: true },

  'rollout-halted': { alarm: 'RolloutHalted', after: 5 * MINUTE },
  'version-held': { alarm: 'RolloutHalted', after: 15 * MINUTE },
  'stack-updating': { alarm: 'RolloutHalted', after: 2 * HOUR },

  'rollout-pending': { alarm: 'ReplacementStuck', after: 4 * HOUR, progress: 'news' },
  'replacement-pending': { alarm: 'ReplacementStuck', after: 2 * HOUR, endsAtDeadline: true, progress: 'fewer' },
  'replacement-held': { alarm: 'ReplacementStuck', after: 24 * HOUR },

  'addon-pending': { alarm: 'AddonFailing', after: HOUR, progress: 'news' },
  'addon-backoff': { alarm: 'AddonFailing', after: 15 * MINUTE },
  'backup-failed': { alarm: 'BackupFailing', after: 15 * MINUTE },
  paused: { alarm: 'PauseForgotten', after: 4 * HOUR },

  'source-unknown': { alarm: 'WorkStuck', after: 15 * MINUTE },
  'action-failed': { alarm: 'WorkStuck', after: 15 * MINUTE },
  'instance-not-listed': { alarm: 'WorkStuck', after: 15 * MINUTE, endsAtDeadline: true },
  'machine-not-terminated': { alarm: 'WorkStuck', after: HOUR },
};

const UNDECIDED: Patience = { alarm: 'WorkStuck', after: HOUR };

export function patienceWith(reason: WaitReason): Patience {
  return PATIENCE[reason] ?? UNDECIDED;
}

export const WAIT_REASONS = [
  'source-unknown',
  'action-failed',
  'cluster-not-initialised',
  'network-not-applied',
  'configuration-pending',
  'version-held',
  'stack-updating',
  'join-backoff',
  'agent-offline',
  'script-running',
  'node-not-ready',
  'instance-not-listed',
  'membership-changing',
  'etcd-unhealthy',
  'etcd-full',
  'api-not-ready',
  'last-voter',
  'target-draining',
  'disruption-budget',
  'pods-terminating',
  'machine-not-terminated',
  'addon-pending',
  'addon-backoff',
  'paused',
  'preflight-failed',
  'snapshot-pending',
  'no-snapshot',
  'backup-failed',
  'quorum-lost',
  'restoring',
  'partition',
  'reviving',
  'replacement-pending',
  'replacement-held',
  'rollout-pending',
  'rollout-halted',
  'repair-suspended',
  'do-not-disrupt',
  'cordon-refused',
  'pod-surging',
  'volumes-attached',
] as const;

export type WaitReason = (typeof WAIT_REASONS)[number];
