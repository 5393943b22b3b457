import type { Snapshot } from '../../../shared/clients/snapshots/snapshots.ts';
import type { Joiner } from '../../../shared/nodes/join/actions.ts';
import type { Recovery } from '../../../shared/store/table/cluster.ts';
import type { Survivor } from '../../../shared/store/table/control-plane.ts';
import type { JoinRecord } from '../../../shared/store/table/lifecycle.ts';
import type { RestoreRequest } from '../../../shared/store/table/requests.ts';
import type { Copies } from '../volumes/copies.ts';

export type RecoveryAction = { readonly subject: string } & (
  | {
      readonly kind: 'begin-recovery';
      readonly recovery: Recovery;
      readonly request?: RestoreRequest;
      readonly spares: readonly JoinRecord[];
    }
  | { readonly kind: 'amend-recovery'; readonly recovery: Recovery }
  | { readonly kind: 'send-halt'; readonly survivor: Survivor }
  | { readonly kind: 'send-salvage'; readonly survivor: Survivor }
  | { readonly kind: 'claim-restore'; readonly recovery: Recovery; readonly record: JoinRecord }
  | {
      readonly kind: 'send-restore';
      readonly joiner: Joiner;
      readonly snapshots: readonly Snapshot[];
      readonly copies: Copies;
    }
  | { readonly kind: 'finish-restore'; readonly recovery: Recovery; readonly joiner: Joiner }
);
