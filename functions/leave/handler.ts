import { laneHandler } from '../../shared/controller/lambda/runtime.ts';
import { connectLeave } from './clients.ts';
import { leaveLane } from './lane.ts';

export const handler = laneHandler(leaveLane, connectLeave);
