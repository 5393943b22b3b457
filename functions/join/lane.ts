import type { JoinClients } from '../../shared/join/clients.ts';
import type { Lane } from '../../shared/lane/lane.ts';
import { applyJoin } from './apply.ts';
import { type JoinSnapshot, observeJoin } from './observe.ts';
import { planJoin, type WorkerJoinAction } from './plan.ts';

export const joinLane: Lane<JoinClients, JoinSnapshot, WorkerJoinAction> = {
  name: 'join',
  observe: observeJoin,
  plan: planJoin,
  apply: applyJoin,
  sleepsThrough: ['rollout-halted'],
  watches: ['nodes', 'signingRequests'],
};
