import { laneHandler } from '../../shared/controller/lambda/runtime.ts';
import { connectReconcile } from './clients.ts';
import { reconcileLane } from './lane.ts';

export const handler = laneHandler(reconcileLane, connectReconcile);
