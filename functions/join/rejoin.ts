/**
 * A restore brings back the Nodes and tokens of another time. A Node's pod address range is allocated as it registers,
 * so a machine agrees with the restored cluster only if that holds the Node of its latest join.
 */
import type { Instance } from '../../shared/clients/auto-scaling.ts';
import type { Node } from '../../shared/clients/kubernetes.ts';
import type { TableReader, Write } from '../../shared/clients/table.ts';
import { DAY, SECOND } from '../../shared/clock.ts';
import { type Fleet, indexBy, instancesOf, isNodeOf } from '../../shared/fleet/fleet.ts';
import { record as save } from '../../shared/fleet/plan.ts';
import type { JoinAction } from '../../shared/join/actions.ts';
import { MOST_ATTEMPTS } from '../../shared/join/attempt.ts';
import type { Arrivals } from '../../shared/join/observe.ts';
import { combine, type Step } from '../../shared/lane/plan.ts';
import { isUnknown, type Observed } from '../../shared/observed.ts';
import { collection } from '../../shared/records/collection.ts';
import { type JoinRecord, noted } from '../../shared/records/journeys.ts';

/** A worker that was wiped and joined again. Snapshots may hold the Nodes that it had before. */
interface Rejoin {
  readonly instanceId: string;
  readonly at: number;
}

/** Longer than snapshots are kept. */
const LIFETIME = 365 * DAY;

const rejoins = collection<Rejoin>('rejoin', 1);

export function recordingRejoin({ instanceId }: JoinRecord, at: number): Write {
  return rejoins.put(instanceId, { instanceId, at }, at + LIFETIME);
}

/** The workers in service to which the latest restore gave the Node of an earlier join. */
export async function readStaleWorkers(
  table: TableReader,
  fleet: Fleet,
  nodes: Observed<readonly Node[]>,
): Promise<Instance[]> {
  const restored = fleet.init?.recovery?.restored;
  if (!restored) return [];
  const earlier = (await rejoins.list(table)).filter(({ at }) => at < restored.at);
  const joinedAt = new Map(earlier.map(({ instanceId, at }) => [instanceId, at]));
  const nodeNamed = indexBy(nodes, ({ name }) => name);
  return instancesOf(fleet, 'worker').filter((instance) => {
    const node = nodeNamed(instance.id);
    if (instance.state !== 'InService' || !node || isUnknown(node) || !isNodeOf(node, instance)) return false;
    // Kubernetes keeps whole seconds.
    return node.createdAt + SECOND < (joinedAt.get(instance.id) ?? 0);
  });
}

/** Begins the joins of those workers, and starts again each join that a restore has interrupted. */
export function rejoinAfterRestore(
  world: Fleet & Arrivals & { readonly staleWorkers: readonly Instance[] },
): Step<JoinAction> {
  const { now, init, arrivals, staleWorkers } = world;
  if (!init?.recovery) return undefined;
  const { epoch, restored } = init.recovery;
  // A machine refuses the attempts that it has seen, and each epoch has numbers of its own.
  const firstAttempt = epoch * MOST_ATTEMPTS + 1;
  const start = (record: Omit<JoinRecord, 'attempt'>, text: string): Step<JoinAction> =>
    save(noted({ ...record, deadline: undefined, firstAttempt, attempt: { number: firstAttempt } }, now, text));

  const isInterrupted = ({ timeline, attempt, failure }: JoinRecord): boolean =>
    !failure && attempt.number < firstAttempt && (timeline[0]?.at ?? now) <= (restored?.at ?? now);
  const interrupted = arrivals.flatMap(({ record }) => (record && isInterrupted(record) ? record : []));
  const stale = staleWorkers.filter(({ id }) => !arrivals.some((each) => each.id === id));
  if (interrupted.length + stale.length === 0) return undefined;
  return combine([
    ...interrupted.map((record) => start(record, 'it joins the cluster once that is restored')),
    ...stale.map(({ id, role, group }) =>
      start(
        { kind: 'join', instanceId: id, role, group, heartbeatAt: now, timeline: [] },
        'in service, but the restored cluster has the Node of an earlier join',
      ),
    ),
  ]);
}
