import type { Lane } from '../../shared/controller/lane.ts';
import type { JoinClients } from '../../shared/nodes/join/clients.ts';
import { lifecycleSamples } from '../../shared/nodes/metrics.ts';
import { addonRecords } from '../../shared/store/table/addons.ts';
import { configurations, exemptions, inits } from '../../shared/store/table/cluster.ts';
import { joinRecords, outcomes } from '../../shared/store/table/lifecycle.ts';
import { pauses } from '../../shared/store/table/pauses.ts';
import { stableRevisions } from '../../shared/store/table/revisions.ts';
import { specs } from '../../shared/store/table/spec.ts';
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
  pauseGrowth: 1.1,
  cachedPartitions: {
    own: [joinRecords('worker'), outcomes('join')],
    others: [specs, pauses, inits, configurations, exemptions, addonRecords, stableRevisions('worker')],
  },
  restsWhenLarge: true,
  samplesOf: lifecycleSamples,
  watches: ['nodes', 'signingRequests'],
};
