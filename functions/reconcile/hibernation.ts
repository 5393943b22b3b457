/** The workers' part of a hibernation. They go before the control plane, and come back after it. */
import type { Group } from '../../shared/clients/aws/auto-scaling.ts';
import { blockDisruption } from '../../shared/controller/disruption.ts';
import { act, CLUSTER, combine, EMPTY_PLAN, type Plan, type Step, waitFor } from '../../shared/controller/plan.ts';
import { GROUP_LABEL } from '../../shared/core/names.ts';
import { isNodeOf } from '../../shared/nodes/state/cluster-state.ts';
import { type GroupSizes, keepEmpty } from '../../shared/nodes/state/hibernation.ts';
import { isAtHook, isInService } from '../../shared/nodes/state/lifecycle-state.ts';
import { groupNamed } from '../../shared/spec/spec.ts';
import { isHibernating } from '../../shared/store/table/cluster.ts';
import type { Hibernation } from '../../shared/store/table/hibernation.ts';
import type { ReconcileAction } from './actions.ts';
import { type GroupMember, isDead, type World } from './state/world.ts';

const REASON = 'the cluster hibernates';

export function planHibernation(world: World, hibernation: Hibernation): Plan<ReconcileAction> {
  const groups = world.groups.filter(({ role }) => role === 'worker');
  const { isWaking, stopsControlPlane } = hibernation;
  if (isWaking && !stopsControlPlane && !isHibernating(world.init)) return wakeWorkers(world, hibernation, groups);
  return (
    saveSizes(hibernation, groups) ?? stopWorkers(world, groups) ?? awaitGroups(world) ?? handOver(world, hibernation)
  );
}

/** Once for each group, and before a pod is evicted, since an autoscaler answers that with a larger size. */
function saveSizes(hibernation: Hibernation, groups: readonly Group[]): Step<ReconcileAction> {
  const unsaved = groups
    .filter((group) => !hibernation.groups.some(({ name }) => name === group.name))
    .map(({ name, minSize, desired }) => ({ name, minSize, desired }));
  if (unsaved.length === 0) return undefined;
  return act({ kind: 'save-sizes', subject: CLUSTER, hibernation, groups: [...hibernation.groups, ...unsaved] });
}

function stopWorkers(world: World, groups: readonly Group[]): Step<ReconcileAction> {
  const steps = groups.flatMap((group) => stopGroup(world, group) ?? []);
  return steps.length > 0 ? combine(steps) : undefined;
}

/** A pause does not let a group that has no machines launch one. */
function stopGroup(world: World, group: Group): Step<ReconcileAction> {
  const { name, instances } = group;
  if (instances.length === 0) return keepEmpty(group);
  const disruption = { subject: name, what: 'ending its instances', group: name };
  const workers = world.workers.filter((worker) => worker.group.name === name);
  return (
    (isHibernating(world.init) ? undefined : blockDisruption(world, disruption)) ??
    keepEmpty(group) ??
    combine([
      ...workers.map((worker) => endUnscaled(world, worker)),
      waitFor(name, 'hibernation', `${REASON}, and ${instances.length} of its instances have yet to end`),
    ])
  );
}

/** Ends the instances that a group does not scale in. One on Standby may get no terminate hook, so it is drained first. */
function endUnscaled({ now }: World, worker: GroupMember): Step<ReconcileAction> {
  const { id, instance, replacement, drainRequest, leave } = worker;
  const terminate = act({ kind: 'terminate-worker', subject: id, instance });
  if (isAtHook(instance, 'launch')) return act({ kind: 'abandon-worker', subject: id, instance });
  if (isInService(instance) && instance.isProtected) return terminate;
  if (instance.state !== 'Standby') return undefined;
  if (isDead(worker) || (drainRequest && leave?.isEmptied)) return terminate;
  if (drainRequest?.mayForce) return undefined;
  const why = { instanceId: id, group: instance.group, reason: REASON, at: now };
  if (replacement)
    return act({ kind: 'request-drain', subject: id, drainRequest: { ...why, ...drainRequest, mayForce: true } });
  return act({ kind: 'record-replacement', subject: id, replacement: { ...why, urgency: 'forced', isSurge: true } });
}

/** One answer of Auto Scaling's that leaves a group out must not keep it running, or empty. */
function awaitGroups({ spec, groups }: World): Step<never> {
  const missing = spec.groups.find(({ name }) => !groups.some((group) => group.name === name));
  return missing && waitFor(missing.name, 'hibernation', 'Auto Scaling does not list this group');
}

function handOver({ otherNodes }: World, hibernation: Hibernation): Plan<ReconcileAction> {
  if (hibernation.isWaking) return waitFor(CLUSTER, 'hibernation', 'workers launch once the control plane is restored');
  if (hibernation.stopsControlPlane) return EMPTY_PLAN;
  const running = otherNodes.find(
    (node) => node.isReady && GROUP_LABEL in node.labels && isNodeOf(node, { id: node.name }),
  );
  // Auto Scaling may have left it out of one answer, and it could not be drained without the API.
  if (running) return waitFor(running.name, 'hibernation', 'no group lists it, but its Node is still Ready');
  return act({ kind: 'stop-control-plane', subject: CLUSTER, hibernation });
}

function wakeWorkers(world: World, hibernation: Hibernation, groups: readonly Group[]): Plan<ReconcileAction> {
  const sizes = groups.flatMap((group) => sizesOf(world, hibernation, group) ?? []);
  return awaitGroups(world) ?? act({ kind: 'wake-workers', subject: CLUSTER, hibernation, sizes });
}

/** The minimum is that of the latest deploy, unless the app overrides it in the template. */
function sizesOf({ spec }: World, hibernation: Hibernation, group: Group): GroupSizes | undefined {
  const saved = hibernation.groups.find(({ name }) => name === group.name);
  if (!saved) return undefined;
  const isOverridden = group.configuration?.declared?.overridden?.includes('MinSize');
  const { minSize } = (isOverridden ? undefined : groupNamed(spec, group.name)) ?? saved;
  return { group, minSize, desired: saved.desired };
}
