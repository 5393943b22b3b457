import type { Group, Instance } from '../../shared/clients/aws/auto-scaling.ts';
import type { Manifest, Node, NodePatch, SigningRequest } from '../../shared/clients/kubernetes/types.ts';
import type { Notice, Replacement, Retreat, Shortfall, Suspicion } from '../../shared/store/table/replacements.ts';
import type { Condemnation, ReplaceRequest } from '../../shared/store/table/requests.ts';
import type { Kind } from './resources/definitions.ts';

type Retreating = Replacement & { readonly retreat: Retreat };

/** The second half of a retreat. */
export interface Finish {
  readonly subject: string;
  readonly group?: Group;
  readonly replacement: Retreating;
  readonly toBringBack?: Instance;
  /** The instance has not come back, and is still to be dealt with. */
  readonly goesOn?: boolean;
}

export type ReconcileAction = { readonly subject: string } & (
  | { readonly kind: 'approve-serving'; readonly request: SigningRequest }
  | { readonly kind: 'deny-serving'; readonly request: SigningRequest; readonly objection: string }
  | { readonly kind: 'mark-node'; readonly node: Node; readonly patch: NodePatch; readonly isNewNode: boolean }
  | { readonly kind: 'shield-node' | 'annotate-node'; readonly node: Node; readonly patch: NodePatch }
  | { readonly kind: 'suspect'; readonly suspicion: Suspicion; readonly isRoutine: true }
  | { readonly kind: 'clear-suspicion' }
  | { readonly kind: 'record-replacement'; readonly replacement: Replacement; readonly node?: Node }
  | { readonly kind: 'register-worker'; readonly arn: string }
  | { readonly kind: 'set-aside'; readonly instance: Instance }
  | { readonly kind: 'commit-replace-request'; readonly request: ReplaceRequest }
  | { readonly kind: 'condemn-worker'; readonly condemnation: Condemnation }
  | { readonly kind: 'call-off'; readonly replacement?: Replacement }
  | { readonly kind: 'terminate-worker'; readonly instance: Instance }
  | {
      readonly kind: 'retreat';
      readonly instance: Instance;
      readonly group: Group;
      readonly successor: Instance;
      readonly replacement: Retreating;
    }
  | ({ readonly kind: 'finish-retreat' } & Finish)
  | { readonly kind: 'correct-capacity' | 'restore-capacity'; readonly group: Group; readonly replacement: Retreating }
  | { readonly kind: 'record-shortfall'; readonly shortfall: Shortfall }
  | { readonly kind: 'raise-maximum'; readonly group: Group; readonly shortfall: Required<Shortfall> }
  | { readonly kind: 'end-shortfall'; readonly restore?: { readonly group: Group; readonly maximum: number } }
  | { readonly kind: 'define-resource'; readonly definition: Manifest }
  | { readonly kind: 'show-resource'; readonly manifests: readonly Manifest[]; readonly isRoutine: true }
  | { readonly kind: 'remove-resource'; readonly of: Kind; readonly name: string; readonly isRoutine: true }
  | { readonly kind: 'forward-notice'; readonly notice: Notice }
  | { readonly kind: 'drop-notice'; readonly notice: Notice }
  | { readonly kind: 'forget-instance'; readonly notices: readonly Notice[]; readonly request?: ReplaceRequest }
);
