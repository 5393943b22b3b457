/** Cordons a node and excludes it from load balancers, or undoes both. An annotation records what was changed. */
import type { Node, Pod } from '../../clients/kubernetes/types.ts';
import { act, combine, type Step, waitFor, waitForSource } from '../../controller/plan.ts';
import { isUnknown } from '../../core/observed.ts';
import { EXCLUSION_LABEL } from '../../spec/labels.ts';
import type { RefusalRecord } from '../../store/table/refusals.ts';
import type { LeaveAction } from './actions.ts';
import { finiteOrNone } from './deadlines.ts';
import { eventsFor } from './events.ts';
import type { Draining } from './pods/force.ts';
import { awaitSuccessor, reattachPod } from './pods/surge.ts';
import { dueWhileWatched, nextTry, UNEXPECTED } from './retries.ts';
import type { Termination, TerminationWorld } from './world.ts';

/** On a Node that is being drained: which of `cordon` and `exclusion` Muster applied. */
export const CHANGES_ANNOTATION = 'muster/drain-changes';

/** After a second refusal, a drain goes on without its cordon. A single refusal may be transient. */
export function cordonRefusal({ refusals }: TerminationWorld, { node }: Draining): RefusalRecord | undefined {
  const refusal = refusals.get(node.uid);
  return refusal && refusal.count > 1 ? refusal : undefined;
}

export function cordon(world: TerminationWorld, draining: Draining, pods: readonly Pod[]): Step<LeaveAction> {
  const { now } = world;
  const { termination, node, deadlines } = draining;
  // A Service that keeps traffic on the node may have no other target until the new pod is up.
  const awaitsSuccessor = pods.some((pod) => !pod.isTerminating && awaitSuccessor(world, pod) !== undefined);
  const excludes = !(EXCLUSION_LABEL in node.labels) && !awaitsSuccessor;
  if (node.isCordoned && !excludes && CHANGES_ANNOTATION in node.annotations) return undefined;
  const changes = new Set(changesTo(node));
  if (!node.isCordoned) changes.add('cordon');
  if (excludes) changes.add('exclusion');
  const patch = {
    isCordoned: true,
    labels: excludes ? { [EXCLUSION_LABEL]: 'true' } : undefined,
    annotations: { [CHANGES_ANNOTATION]: [...changes].join(',') },
  };
  const text = `closed to new pods${excludes ? ', and withdrawn from load balancers' : ''}`;
  const nodeEvents = eventsFor(now, termination, 'Cordoned', text);
  const refusal = world.refusals.get(node.uid);
  const [retryAt, refused] = [nextTry(refusal, UNEXPECTED), refusal?.count ?? 0];
  const isRoutine = refused > 1;
  const attempt = { kind: 'cordon', subject: node.name, node, patch, nodeEvents, refused, isRoutine } as const;
  const detail = `its Node could not be ${node.isCordoned ? 'withdrawn from load balancers' : 'cordoned'}`;
  return combine([
    now < retryAt ? dueWhileWatched(now, deadlines.startedAt, retryAt) : act(attempt),
    refusal &&
      waitFor(termination.id, 'cordon-refused', `${detail}: ${refusal.message}`, finiteOrNone(deadlines.deadline)),
  ]);
}

/** For a cancelled drain. The annotation is removed last, since it shows that there is work left. */
export function uncordon(world: TerminationWorld, termination: Termination): Step<LeaveAction> {
  const { id, node, pods } = termination;
  if (!node || isUnknown(node) || !(CHANGES_ANNOTATION in node.annotations)) return undefined;
  if (isUnknown(pods)) return waitForSource(id, pods);
  const detached = pods.flatMap((pod) => reattachPod(world, pod) ?? []);
  if (detached.length > 0) return combine(detached);
  const changes = changesTo(node);
  const patch = {
    isCordoned: changes.includes('cordon') ? false : undefined,
    labels: changes.includes('exclusion') ? { [EXCLUSION_LABEL]: null } : undefined,
    annotations: { [CHANGES_ANNOTATION]: null },
  };
  const nodeEvents = eventsFor(world.now, termination, 'DrainCancelled', 'the drain was cancelled, and the node stays');
  return act({ kind: 'uncordon', subject: id, node, patch, nodeEvents });
}

function changesTo({ annotations }: Node): string[] {
  return (annotations[CHANGES_ANNOTATION] ?? '').split(',').filter((change) => change !== '');
}
