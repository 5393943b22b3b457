import type { Pass } from '../../shared/controller/lane.ts';
import { isUnknown, type Observed, observe } from '../../shared/core/observed.ts';
import { observeDepartures } from '../../shared/nodes/drain/observe.ts';
import { observeApi, observeFleet } from '../../shared/nodes/state/cluster-state.ts';
import { condemnations } from '../../shared/store/table/requests.ts';
import type { LeaveClients } from './clients.ts';
import type { Workers } from './load-balancers.ts';
import { mayBeTarget, targetGroupsToLeave } from './load-balancers.ts';

export type LeaveSnapshot = Observed<Workers>;

export async function observeLeave(context: Pass & LeaveClients): Promise<LeaveSnapshot> {
  // Before the groups, so that one which was removed after its instance's termination is not taken for a reprieve.
  const condemned = await observe('The table', () => condemnations.list(context.table));
  if (isUnknown(condemned)) return condemned;
  const fleet = await observeFleet(context);
  if (isUnknown(fleet)) return fleet;
  const kubernetes = context.kubernetes(context.spec.apiHost);
  const nodes = await observeApi(fleet, () => kubernetes.nodes());
  const leaving = await observeDepartures(context, { role: 'worker', fleet, kubernetes, nodes, condemned });
  if (isUnknown(leaving)) return leaving;
  const { targetGroups } = context;
  const own = new Set(leaving.departures.flatMap((departure) => targetGroupsToLeave(fleet, departure)));
  const isAnyDrained = leaving.departures.some(({ record }) => mayBeTarget(record));
  const registrations = await observe('Elastic Load Balancing', async () => {
    const ofServices = isAnyDrained ? targetGroups.registrations(fleet.spec.name) : [];
    return (await Promise.all([ofServices, ...[...own].map(targetGroups.registrationsIn)])).flat();
  });
  return { ...fleet, ...leaving, registrations };
}
