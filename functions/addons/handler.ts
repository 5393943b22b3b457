import { laneHandler } from '../../shared/controller/lambda/runtime.ts';
import { connectAddons } from './clients.ts';
import { addonsLane } from './lane.ts';

export const handler = laneHandler(addonsLane, connectAddons);
