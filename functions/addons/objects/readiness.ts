/** When an object is ready for the add-ons that depend on its own. */
import { apiGroupOf } from '../../../shared/store/addon-objects.ts';
import type { InventoryObject } from '../../../shared/store/table/addons.ts';
import type { Live } from './live-object.ts';

const WORKLOAD = /^(apps\/(Deployment|StatefulSet|DaemonSet)|batch\/Job)$/;
const BUILT_IN_GROUP = /^[^.]*$|\.k8s\.io$/;
const CONDITIONS: Readonly<Record<string, string>> = {
  Job: 'Complete',
  CustomResourceDefinition: 'Established',
  APIService: 'Available',
};
/** In a large cluster, some node is always joining or unhealthy. */
const DAEMON_SHARE = 0.9;

/** The objects that can be unready. Workloads come first, since they take longest. */
export function withReadiness(objects: readonly InventoryObject[]): InventoryObject[] {
  const isWorkload = (object: InventoryObject): boolean => WORKLOAD.test(`${apiGroupOf(object)}/${object.kind}`);
  const hasConditions = (object: InventoryObject): boolean =>
    object.kind in CONDITIONS || !BUILT_IN_GROUP.test(apiGroupOf(object));
  return [...objects.filter(isWorkload), ...objects.filter((each) => !isWorkload(each) && hasConditions(each))];
}

/** Undefined when it is ready. */
export function whyUnready(object: InventoryObject, live: Live | undefined): string | undefined {
  // A Job may be deleted once it has finished.
  if (!live) return object.kind === 'Job' ? undefined : 'is missing';
  if (apiGroupOf(object) === 'apps') return whyNotRolledOut(live);
  const required = CONDITIONS[object.kind];
  const type = required ?? 'Ready';
  const condition = live.status?.conditions?.find((each) => each.type === type);
  return (condition ? condition.status === 'True' : !required) ? undefined : `is not ${type}`;
}

function whyNotRolledOut({ kind, metadata: { generation = 0 }, spec, status = {} }: Live): string | undefined {
  if ((status.observedGeneration ?? 0) < generation) return 'has not begun to roll out';
  const { desiredNumberScheduled = 0, numberAvailable = 0, availableReplicas = 0, updatedReplicas = 0 } = status;
  const isDaemonSet = kind === 'DaemonSet';
  const needed = isDaemonSet
    ? Math.ceil(desiredNumberScheduled * DAEMON_SHARE)
    : (spec as { replicas: number }).replicas;
  const available = isDaemonSet ? numberAvailable : availableReplicas;
  if (available < needed) return `has ${available} of ${needed} pods available`;
  // The pods of the other two may be updated only when somebody deletes them.
  return kind === 'Deployment' && updatedReplicas < (status.replicas ?? 0) ? 'still has old pods' : undefined;
}
