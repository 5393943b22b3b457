/** The operator function's requests and responses, which `--json` prints. Fields are only ever added. */
import * as z from 'zod';
import type { Challenge } from '../clients/aws/sts.ts';
import { INSTANCE_ID_PATTERN, operatorFunctionName } from '../core/names.ts';
import { CREDENTIALS, type CredentialName, type RotationStep } from '../core/rotation-steps.ts';
import type { OutputHeader, PauseStatus, SnapshotStatus } from './viewer.ts';

/** Used in place of a snapshot id: the survivor with the newest data, or else the newest valid snapshot. */
export const FRESHEST = 'freshest';

const MAX_REASON = 200;

const name = z.string().min(1, 'is empty').max(100, 'is too long');
const reason = z
  .string()
  .trim()
  .min(1, 'is empty: say why, for whoever finds the pause')
  .max(MAX_REASON, `is longer than ${MAX_REASON} characters`)
  .regex(/^\P{Cc}*$/u, 'must be one line of plain text');

const instanceId = z.string().regex(INSTANCE_ID_PATTERN, 'is not an id');
const credentials = z.array(z.enum(CREDENTIALS)).min(1, 'is empty');
const rollStep = z.enum(['begin', 'now', 'retry', 'cancel']);

export const operatorRequest = z.discriminatedUnion(
  'ask',
  [
    z.strictObject({ ask: z.literal('describe') }),
    z.strictObject({ ask: z.literal('pause'), group: name.optional(), reason }),
    z.strictObject({ ask: z.literal('resume'), group: name.optional() }),
    z.strictObject({ ask: z.literal('replace'), instanceId }),
    z.strictObject({ ask: z.literal('cancel-replace'), instanceId }),
    z.strictObject({ ask: z.literal('roll'), group: name, step: rollStep }),
    z.strictObject({ ask: z.literal('rotate'), credentials, skipsWindow: z.boolean().optional() }),
    z.strictObject({ ask: z.literal('cancel-rotation') }),
    z.strictObject({ ask: z.literal('confirm-published') }),
    z.strictObject({ ask: z.literal('skip-rotation-window') }),
    z.strictObject({ ask: z.literal('reapply'), addon: name }),
    z.strictObject({ ask: z.literal('backup') }),
    z.strictObject({ ask: z.literal('backup-progress'), requestedAt: z.iso.datetime() }),
    z.strictObject({ ask: z.literal('snapshots') }),
    z.strictObject({ ask: z.literal('find-snapshot'), to: z.string().max(100, 'is too long') }),
    z.strictObject({ ask: z.literal('preview-restore'), snapshot: name }),
    z.strictObject({ ask: z.literal('check-snapshot'), snapshot: name }),
    z.strictObject({ ask: z.literal('restore'), snapshot: name, isChecked: z.boolean().optional() }),
    z.strictObject({ ask: z.literal('cancel-restore') }),
    z.strictObject({ ask: z.literal('hibernate') }),
    z.strictObject({ ask: z.literal('wake') }),
  ],
  'is nothing that this function does: deploy the stack with the same Muster as this command',
);

export type OperatorRequest = z.infer<typeof operatorRequest>;

/** The command that makes this request. Undefined for a request that changes nothing. */
export function commandOf(request: OperatorRequest): string | undefined {
  const line = (...words: (string | undefined)[]): string => ['muster', ...words].filter(Boolean).join(' ');
  switch (request.ask) {
    case 'reapply':
      return line('reapply', request.addon);
    case 'pause':
    case 'resume':
      return line(request.ask, request.group);
    case 'replace':
      return line('replace', request.instanceId);
    case 'cancel-replace':
      return line('replace', request.instanceId, '--cancel');
    case 'roll':
      return line('roll', request.group, request.step === 'begin' ? undefined : `--${request.step}`);
    case 'rotate':
      return line('rotate', ...request.credentials, request.skipsWindow ? '--now' : undefined);
    case 'cancel-rotation':
      return line('rotate', '--cancel');
    case 'skip-rotation-window':
      return line('rotate', '--skip-window');
    case 'confirm-published':
      return line('rotate', '--published');
    case 'backup':
    case 'hibernate':
    case 'wake':
      return line(request.ask);
    case 'restore':
      return line('restore', request.snapshot);
    case 'cancel-restore':
      return line('restore', '--cancel');
    default:
      return undefined;
  }
}

export function operatorChallenge(stsHost: string, cluster: string, request: object): Challenge {
  return { stsHost, binding: `${operatorFunctionName(cluster)} ${JSON.stringify(request)}` };
}

interface RestorePreview {
  /** Absent when the request is for `FRESHEST`. */
  readonly snapshot?: SnapshotStatus;
  readonly newest?: SnapshotStatus;
  /** Whether another restore is requested or under way. */
  readonly supersedes: boolean;
}

interface Results {
  describe: { readonly stsHost: string };
  /** `pause` and `resume` both list every pause that is in force afterwards. */
  pause: { readonly pauses: readonly PauseStatus[] };
  resume: { readonly wasPaused: boolean; readonly pauses: readonly PauseStatus[] };
  replace: { readonly instanceId: string; readonly group: string; readonly heldBy?: PauseStatus };
  'cancel-replace': { readonly instanceId: string; readonly group: string };
  roll: {
    readonly group: string;
    readonly step: z.infer<typeof rollStep>;
    readonly heldBy?: PauseStatus;
    /** When the maintenance window opens, if the roll waits for that. */
    readonly waitsUntil?: string;
  };
  rotate: {
    readonly credentials: readonly CredentialName[];
    /** Each is one rollout. */
    readonly steps: readonly RotationStep[];
    readonly requestedAt: string;
    readonly heldBy?: PauseStatus;
    /** When the maintenance window opens, if the first rollout waits for that. */
    readonly waitsUntil?: string;
  };
  'cancel-rotation': { readonly credentials: readonly CredentialName[] };
  'skip-rotation-window': { readonly credentials: readonly CredentialName[] };
  'confirm-published': { readonly credentials: readonly CredentialName[] };
  reapply: { readonly addon: string; readonly heldBy?: PauseStatus };
  backup: { readonly requestedAt: string };
  /** Both fields are absent while the snapshot is pending. */
  'backup-progress': { readonly snapshot?: SnapshotStatus; readonly failure?: string };
  /** Newest first. `undoes` is the end time of the restore that restoring this snapshot would undo. */
  snapshots: { readonly snapshots: readonly (SnapshotStatus & { readonly undoes?: string })[] };
  /** `corrupt` has the ids of newer snapshots from before `to` that were passed over. */
  'find-snapshot': { readonly to: string; readonly snapshot: SnapshotStatus; readonly corrupt: readonly string[] };
  'preview-restore': RestorePreview;
  'check-snapshot': { readonly snapshot: SnapshotStatus };
  restore: { readonly requestedAt: string; readonly snapshot?: SnapshotStatus };
  /** Describes the cancelled request. An earlier restore may still be in progress. */
  'cancel-restore': { readonly requestedAt: string; readonly snapshotId?: string; readonly isRestoring: boolean };
  /** `since` is earlier than this request if the cluster was hibernating already. */
  hibernate: { readonly since: string };
  wake: { readonly wasHibernating: boolean; readonly heldBy?: PauseStatus };
}

export type Ask = OperatorRequest['ask'];
export type Result<A extends Ask = Ask> = Results[A];

export type Answer<A extends Ask = Ask> = Result<A> & OutputHeader;

/** A request that changed nothing, and why. */
export interface Refused {
  readonly refused: string;
}
