/**
 * A restore brings back the Nodes and tokens of an earlier time. A Node gets its pod CIDR as it registers, so a worker
 * must join again unless the restored cluster holds the Node that it registered last.
 */
import type { Instance } from '../../shared/clients/aws/auto-scaling.ts';
import type { Node } from '../../shared/clients/kubernetes/types.ts';
import type { Pass } from '../../shared/controller/lane.ts';
import { combine, type Step } from '../../shared/controller/plan.ts';
import { DAY, SECOND } from '../../shared/core/clock.ts';
import { isUnknown, knownOrNone, type Observed, observe } from '../../shared/core/observed.ts';
import type { JoinAction } from '../../shared/nodes/join/actions.ts';
import { MAX_ATTEMPTS } from '../../shared/nodes/join/attempt.ts';
import type { JoinClients } from '../../shared/nodes/join/clients.ts';
import type { Joins } from '../../shared/nodes/join/world.ts';
import { type ClusterState, instancesOf, isNodeOf } from '../../shared/nodes/state/cluster-state.ts';
import { hasNoHook } from '../../shared/nodes/state/lifecycle-state.ts';
import { saveRecord } from '../../shared/nodes/state/plan.ts';
import { type JoinRecord, outcomes, withTimeline } from '../../shared/store/table/lifecycle.ts';
import { rejoins } from '../../shared/store/table/rejoins.ts';

/** Shorter than the time for which a join's outcome is kept, since that shows whether a worker has rejoined. */
const NEW_NODES_CHECKED_FOR = 28 * DAY;

/**
 * The workers that have not joined since the latest restore, and whose Node is not the one that they had then.
 * A worker in service with no Node at all is already treated as joining.
 */
export async function readStaleWorkers(
  { table, commands }: Pass & JoinClients,
  cluster: ClusterState,
  nodes: Observed<readonly Node[]>,
): Promise<Instance[]> {
  const restoredAt = cluster.init?.recovery?.restored?.at;
  if (restoredAt === undefined || isUnknown(nodes)) return [];
  const isRecent = cluster.now < restoredAt + NEW_NODES_CHECKED_FOR;
  const registeredAt = new Map((await rejoins.list(table)).map(({ instanceId, at }) => [instanceId, at]));
  const nodeNamed = new Map(nodes.map((node) => [node.name, node]));

  const candidates = instancesOf(cluster, 'worker').filter((instance) => {
    const [node, at = 0] = [nodeNamed.get(instance.id), registeredAt.get(instance.id)];
    if (!node) return instance.state === 'Standby' && isRecent;
    if (!hasNoHook(instance) || !isNodeOf(node, instance)) return false;
    // Kubernetes keeps whole seconds.
    return at + SECOND > restoredAt ? isRecent : node.createdAt + SECOND < at;
  });
  const ids = candidates.map(({ id }) => id);
  const ended = await outcomes('join').getMany(table, ids);
  const stale = candidates.filter(
    ({ id }) => !ended.some(({ instanceId, at }) => instanceId === id && at >= restoredAt),
  );

  // A person may have stopped one on Standby, and a join that failed would terminate it.
  const onStandby = stale.flatMap(({ id, state }) => (state === 'Standby' ? id : []));
  const online = knownOrNone(await observe('Systems Manager', () => commands.onlineAgents(onStandby)));
  return stale.filter(({ id, state }) => state !== 'Standby' || online.includes(id));
}

/** Begins the joins of those workers, and starts again each join that a restore has interrupted. */
export function rejoinAfterRestore(
  world: ClusterState & Joins & { readonly staleWorkers: readonly Instance[] },
): Step<JoinAction> {
  const { now, init, joins, staleWorkers } = world;
  if (!init?.recovery) return undefined;
  const { epoch, restored } = init.recovery;
  // A machine refuses attempt numbers that it has seen, so each epoch has its own range.
  const firstAttempt = epoch * MAX_ATTEMPTS + 1;
  const restarted = { deadline: undefined, firstAttempt, attempt: { number: firstAttempt } };
  const start = (record: Omit<JoinRecord, 'attempt'>, text: string): Step<JoinAction> =>
    saveRecord(withTimeline({ ...record, ...restarted }, now, text));

  const isInterrupted = ({ timeline, attempt, failure }: JoinRecord): boolean =>
    !failure && attempt.number < firstAttempt && (timeline[0]?.at ?? now) <= (restored?.at ?? now);
  const interrupted = joins.flatMap(({ record }) => (record && isInterrupted(record) ? record : []));
  const stale = staleWorkers.filter(({ id }) => !joins.some((each) => each.id === id));
  if (interrupted.length + stale.length === 0) return undefined;
  return combine([
    ...interrupted.map((record) => start(record, 'it joins the cluster once that is restored')),
    ...stale.map(({ id, role, group }) =>
      start(
        { kind: 'join', instanceId: id, role, group, heartbeatAt: now, timeline: [] },
        'the restored cluster lacks the Node that it had',
      ),
    ),
  ]);
}
