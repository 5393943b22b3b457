import type { Pass } from '../../shared/controller/lane.ts';
import { isUnknown, type Observed, observe } from '../../shared/core/observed.ts';
import { observeTerminations } from '../../shared/nodes/drain/observe.ts';
import { observeClusterState } from '../../shared/nodes/state/cluster-state.ts';
import { type DrainRequest, drainRequests } from '../../shared/store/table/requests.ts';
import type { LeaveClients } from './clients.ts';
import { mayBeTarget, targetGroupsToLeave, type Workers } from './load-balancers.ts';

type Context = Pass & LeaveClients;

export type LeaveSnapshot = Observed<Workers>;

export async function observeLeave(pass: Context): Promise<LeaveSnapshot> {
  // Read before the groups, so that a request that was deleted after its instance terminated does not look cancelled.
  const requested = await observe('The table', () => drainRequests.list(pass.table));
  if (isUnknown(requested)) return requested;
  const context = reusingInstances(pass, requested);
  const cluster = await observeClusterState(context);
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

/** Most passes follow a pod or a budget, and AWS lists instances slowly. A change of the requests has them read again. */
function reusingInstances(context: Context, requested: readonly DrainRequest[]): Context {
  const { cache, autoScaling, ec2 } = context;
  const requests = requested.map(({ instanceId }) => instanceId).join();
  return {
    ...context,
    autoScaling: {
      ...autoScaling,
      groups: (cluster) => cache.reuse('groups', requests, () => autoScaling.groups(cluster)),
    },
    ec2: { ...ec2, machines: (ids) => cache.reuse('machines', `${requests} ${ids}`, () => ec2.machines(ids)) },
  };
}
