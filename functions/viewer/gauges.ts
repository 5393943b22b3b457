import type { Sample } from '../../shared/controller/metrics/metrics.ts';
import { DAY } from '../../shared/core/clock.ts';
import { isUnknown } from '../../shared/core/observed.ts';
import type { ClusterView } from './observe.ts';

/** The rule that keeps this function active sends this twice a day, which is enough for a ten-year certificate. */
export function viewerGauges({ authorities, now }: Pick<ClusterView, 'authorities' | 'now'>): Sample[] {
  if (isUnknown(authorities)) return [];
  return [{ name: 'AuthorityDaysLeft', value: Math.min(...authorities.map(({ expiresAt }) => expiresAt - now)) / DAY }];
}
