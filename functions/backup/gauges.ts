import type { Sample } from '../../shared/controller/metrics/metrics.ts';
import { SECOND } from '../../shared/core/clock.ts';
import { isUnknown } from '../../shared/core/observed.ts';
import type { ObservedBackups } from './observe.ts';

export function backupGauges(world: ObservedBackups): Sample[] {
  if (!world || isUnknown(world) || !world.state.newest) return [];
  return [{ name: 'BackupAge', value: (world.now - world.state.newest.takenAt) / SECOND }];
}
