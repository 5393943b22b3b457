import { TRANSFER_TIMEOUT } from '../../shared/clients/snapshots/snapshots.ts';
import type { Lane } from '../../shared/controller/lane.ts';
import { MINUTE } from '../../shared/core/clock.ts';
import { applyBackup } from './apply.ts';
import type { BackupClients } from './clients.ts';
import { backupGauges } from './gauges.ts';
import { type ObservedBackups, observeBackup } from './observe.ts';
import { type BackupAction, planBackup } from './plan.ts';

export const backupLane: Lane<BackupClients, ObservedBackups, BackupAction> = {
  name: 'backup',
  observe: observeBackup,
  plan: planBackup,
  apply: applyBackup,
  gauges: backupGauges,
  watches: [],
  timeForAPass: TRANSFER_TIMEOUT + MINUTE,
};
