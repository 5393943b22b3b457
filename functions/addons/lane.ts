import type { Lane } from '../../shared/controller/lane.ts';
import type { AddonAction } from './actions.ts';
import type { AddonsClients } from './clients.ts';
import { runJob, startJob } from './job.ts';
import { type AddonsSnapshot, observeAddons } from './observe.ts';
import { planAddons } from './plan.ts';

/** The lane only starts and watches jobs, which do the work (job.ts). */
export const addonsLane: Lane<AddonsClients, AddonsSnapshot, AddonAction> = {
  name: 'addons',
  observe: observeAddons,
  plan: planAddons,
  apply: startJob,
  runJob,
  watches: [],
  sleepsThrough: ['addon-pending'],
};
