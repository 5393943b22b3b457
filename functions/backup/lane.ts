import { TRANSFER_LIMIT } from '../../shared/clients/snapshots/snapshots.ts';
import type { Lane } from '../../shared/controller/lane.ts';
import { MINUTE } from '../../shared/core/clock.ts';
import { applyBackup } from './apply.ts';
import type { BackupClients } from './clients.ts';
import { backupGauges } from './gauges.ts';
import { type BackupSnapshot, observeBackup } from './observe.ts';
import { type BackupAction, planBackup } from './plan.ts';

export const backupLane: Lane<BackupClients, BackupSnapshot, BackupAction> = {
  name: 'backup',
  observe: observeBackup,
  plan: planBackup,
  apply: applyBackup,
  gauges: backupGauges,
  watches: [],
  timeForAPass: TRANSFER_LIMIT + MINUTE,
};
