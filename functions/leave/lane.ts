import type { Lane } from '../../shared/controller/lane.ts';
import type { LeaveAction } from '../../shared/nodes/drain/actions.ts';
import { applyLeaveAction } from '../../shared/nodes/drain/apply.ts';
import { lifecycleSamples } from '../../shared/nodes/metrics.ts';
import { concernsCluster } from '../../shared/nodes/state/ec2-events.ts';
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
  samplesOf: lifecycleSamples,
  watches: ['pods', 'budgets', 'nodes'],
  endedBy: {
    'disruption-budget': 'budgets',
    'pods-terminating': 'pods',
    'do-not-disrupt': 'pods',
    'volumes-attached': 'nodes',
  },
};
