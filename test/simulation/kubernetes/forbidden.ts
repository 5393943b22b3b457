import type { Refusal } from '../../../shared/clients/kubernetes/types.ts';
import { apiError } from './store.ts';

export const FORBIDDEN = 'a policy forbids it';

/** Like the real client, which returns the refusal of an eviction and throws any other. */
export function forbid(call: string): Refusal {
  const error = apiError(403, FORBIDDEN);
  if (call !== 'kubernetes.evict') throw error;
  return { message: error.message, isByBudget: false };
}
