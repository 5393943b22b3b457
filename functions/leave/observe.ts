import type { Ec2 } from '../../shared/clients/aws/ec2.ts';
import type { Pass } from '../../shared/controller/lane.ts';
import { isUnknown, type Observed, observe } from '../../shared/core/observed.ts';
import { observeTerminations } from '../../shared/nodes/drain/observe.ts';
import { observeClusterState } from '../../shared/nodes/state/cluster-state.ts';
import { drainRequests } from '../../shared/store/table/requests.ts';
import type { LeaveClients } from './clients.ts';
import { mayBeTarget, targetGroupsToLeave, type Workers } from './load-balancers.ts';

type Context = Pass & LeaveClients;

export type LeaveSnapshot = Observed<Workers>;

export async function observeLeave(pass: Context): Promise<LeaveSnapshot> {
  // Read before the groups, so that a request that was deleted after its instance terminated does not look cancelled.
  const requested = await observe('The table', () => drainRequests.list(pass.table));
  if (isUnknown(requested)) return requested;
  // Most passes follow a pod or a budget. A change of the requests has the instances read again.
  const reuseKey = requested.map(({ instanceId }) => instanceId).join();
  const machines: Ec2['machines'] = (ids) => pass.reuse('EC2', `${reuseKey} ${ids}`, () => pass.ec2.machines(ids));
  const context = { ...pass, ec2: { ...pass.ec2, machines } };
  const cluster = await observeClusterState(context, { reuseKey });
  if (isUnknown(cluster)) return cluster;
  const kubernetes = context.kubernetes(context.spec.apiHost);
  const leaving = await observeTerminations(context, { role: 'worker', cluster, kubernetes, requested });
  if (isUnknown(leaving)) return leaving;
  const { targetGroups } = context;
  const own = new Set(leaving.terminations.flatMap((termination) => targetGroupsToLeave(cluster, termination)));
  const isAnyDrained = leaving.terminations.some(({ record }) => mayBeTarget(record));
  const registrations = await observe('Elastic Load Balancing', async () => {
    const ofServices = isAnyDrained ? targetGroups.registrations(cluster.spec.name) : [];
    return (await Promise.all([ofServices, ...[...own].map(targetGroups.registrationsIn)])).flat();
  });
  return { ...cluster, ...leaving, registrations };
}
