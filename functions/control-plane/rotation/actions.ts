import type { ObjectName } from '../../../shared/clients/kubernetes/types.ts';
import type { Rewrite } from '../../../shared/store/table/control-plane.ts';
import type { RotationRequest } from '../../../shared/store/table/requests.ts';

export type RotationAction = { readonly subject: string } & (
  | { readonly kind: 'save-rotation-request' | 'begin-rotation'; readonly request: RotationRequest }
  | { readonly kind: 'record-credentials' | 'advance-rotation' | 'cancel-rotation' }
  | { readonly kind: 'rewrite-secrets'; readonly from: Rewrite }
  | { readonly kind: 'reissue-tokens'; readonly secrets: readonly ObjectName[] }
);
