/** How much memory each function gets, in MB. `npm run bench -- memory` checks it against a full cluster. */
import type { LaneName } from '../../shared/core/names.ts';
import type { ResolvedSettings } from '../../shared/spec/spec.ts';
import { MAX_WORKERS, sumOfWorkers } from '../../shared/spec/validation/size.ts';

export const BASE_MEMORY = 512;

/** For a function that streams whole snapshots: Lambda's share of a processor follows its memory. */
export const SNAPSHOT_MEMORY = 1024;

/** For a function that reads an add-on's content: the largest takes about 350 on top of the function's own. */
export const ADDON_MEMORY = 1024;

/** For a function that reads every worker. Lambda may hold a new account to 3,008. */
export const BY_WORKERS = [
  { upTo: 500, memory: BASE_MEMORY },
  { upTo: 1500, memory: 1024 },
  { upTo: MAX_WORKERS, memory: 2048 },
] as const;

const FIXED: Partial<Record<LaneName | 'viewer', number>> = {
  'control-plane': BASE_MEMORY,
  addons: ADDON_MEMORY,
  backup: SNAPSHOT_MEMORY,
};

export function memoryOf(name: LaneName | 'viewer', { functionMemory, groups }: ResolvedSettings): number {
  const fixed = FIXED[name];
  if (fixed) return Math.max(fixed, functionMemory ?? 0);
  const workers = Math.min(sumOfWorkers(groups, 'maxSize'), MAX_WORKERS);
  return functionMemory ?? Math.min(...BY_WORKERS.filter(({ upTo }) => workers <= upTo).map(({ memory }) => memory));
}
