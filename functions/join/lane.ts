import type { Lane } from '../../shared/controller/lane.ts';
import type { JoinClients } from '../../shared/nodes/join/clients.ts';
import { lifecycleSamples } from '../../shared/nodes/metrics.ts';
import type { WorkerJoinAction } from './actions.ts';
import { applyJoin } from './apply.ts';
import { type JoinSnapshot, observeJoin } from './observe.ts';
import { planJoin } from './plan.ts';

export const joinLane: Lane<JoinClients, JoinSnapshot, WorkerJoinAction> = {
  name: 'join',
  observe: observeJoin,
  plan: planJoin,
  apply: applyJoin,
  sleepsThrough: ['rollout-halted'],
  // No watch shows an SSM agent coming online or `prepare` ending.
  pauseGrowth: 1.2,
  samplesOf: lifecycleSamples,
  watches: ['nodes', 'signingRequests'],
};
