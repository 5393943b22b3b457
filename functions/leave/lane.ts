import type { Lane } from '../../shared/controller/lane.ts';
import type { LeaveAction } from '../../shared/nodes/drain/actions.ts';
import { applyLeaveAction } from '../../shared/nodes/drain/apply.ts';
import { lifecycleSamples } from '../../shared/nodes/metrics.ts';
import { concernsRole } from '../../shared/nodes/state/ec2-events.ts';
import { leaveRecords, outcomes } from '../../shared/store/table/lifecycle.ts';
import { refusals } from '../../shared/store/table/refusals.ts';
import type { LeaveClients } from './clients.ts';
import type { Deregistration } from './load-balancers.ts';
import { type LeaveSnapshot, observeLeave } from './observe.ts';
import { planLeave } from './plan.ts';

export const leaveLane: Lane<LeaveClients, LeaveSnapshot, LeaveAction | Deregistration> = {
  name: 'leave',
  receive: (messages, context) => concernsRole('worker', messages, context),
  observe: observeLeave,
  plan: planLeave,
  apply: (action, context) =>
    action.kind === 'deregister-worker'
      ? context.targetGroups.deregister(action.registration)
      : applyLeaveAction(action, context, context.kubernetes(context.spec.apiHost)),
  cachedPartitions: { own: [leaveRecords('worker'), outcomes('leave'), refusals] },
  samplesOf: lifecycleSamples,
  watches: ['pods', 'budgets', 'nodes'],
  endedBy: {
    'disruption-budget': 'budgets',
    'pods-terminating': 'pods',
    'do-not-disrupt': 'pods',
    'volumes-attached': 'nodes',
  },
};
