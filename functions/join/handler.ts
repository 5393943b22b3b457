import { laneHandler } from '../../shared/controller/lambda/runtime.ts';
import { connectJoin } from '../../shared/nodes/join/clients.ts';
import { joinLane } from './lane.ts';

export const handler = laneHandler(joinLane, connectJoin);
