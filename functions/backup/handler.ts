import { laneHandler } from '../../shared/controller/lambda/runtime.ts';
import { connectBackup } from './clients.ts';
import { backupLane } from './lane.ts';

export const handler = laneHandler(backupLane, connectBackup);
