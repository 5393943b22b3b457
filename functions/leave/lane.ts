import type { LeaveAction } from '../../shared/drain/actions.ts';
import { applyLeaveAction } from '../../shared/drain/apply.ts';
import { concernsCluster } from '../../shared/fleet/state-changes.ts';
import type { Lane } from '../../shared/lane/lane.ts';
import type { LeaveClients } from './clients.ts';
import type { Deregistration } from './load-balancers.ts';
import { type LeaveSnapshot, observeLeave } from './observe.ts';
import { planLeave } from './plan.ts';

export const leaveLane: Lane<LeaveClients, LeaveSnapshot, LeaveAction | Deregistration> = {
  name: 'leave',
  receive: concernsCluster,
  observe: observeLeave,
  plan: planLeave,
  apply: (action, context) =>
    action.kind === 'deregister-worker'
      ? context.targetGroups.deregister(action.registration)
      : applyLeaveAction(action, context, context.kubernetes(context.spec.apiHost)),
  watches: ['pods', 'budgets', 'nodes'],
  endedBy: {
    'disruption-budget': 'budgets',
    'pods-terminating': 'pods',
    'do-not-disrupt': 'pods',
    'volumes-attached': 'nodes',
  },
};
