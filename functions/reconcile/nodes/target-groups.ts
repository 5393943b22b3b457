/**
 * Registers workers with their group's `targetGroups`. Auto Scaling would deregister one as it enters Standby, before
 * its successor exists. The leave lane deregisters it as its drain begins.
 */
import { isDraining, type Target } from '../../../shared/clients/aws/targets.ts';
import { act, combine, dueAt, type Plan, type Step, waitFor, waitForSource } from '../../../shared/controller/plan.ts';
import { MINUTE, SECOND } from '../../../shared/core/clock.ts';
import { isUnknown, type Observed, observe } from '../../../shared/core/observed.ts';
import { oncePer } from '../../../shared/core/once.ts';
import { isStackUpdating } from '../../../shared/core/stack-status.ts';
import type { Spec } from '../../../shared/spec/spec.ts';
import type { Replacement } from '../../../shared/store/table/replacements.ts';
import type { ReconcileAction } from '../actions.ts';
import type { ReconcileClients } from '../clients.ts';
import { isStaying, pollJoins } from '../replacement/allowance.ts';
import { isVoluntary } from '../replacement/causes.ts';
import { byGroup, type GroupMember, isEstablished, machineState, type World } from '../state/world.ts';

/** No event tells that a target has turned healthy, so a new node's is polled for a while. */
const [POLL_INTERVAL, POLL_FOR] = [5 * SECOND, 5 * MINUTE];

export async function observeTargets({ targetsOf }: ReconcileClients, { groups }: Spec): Promise<World['targets']> {
  const arns = [...new Set(groups.flatMap(({ targetGroups = [] }) => targetGroups))];
  const read = arns.map(async (arn) => {
    const targets = await observe(`Target group ${nameOf(arn)}`, () => targetsOf(arn).list());
    return [arn, targets] as const;
  });
  return new Map(await Promise.all(read));
}

export function planRegistrations(world: World): Step<ReconcileAction> {
  if (world.targets.size === 0) return undefined;
  const steps = [...world.targets].map(([arn, targets]) =>
    isUnknown(targets) ? waitForSource(nameOf(arn), targets) : register(world, arn, targets),
  );
  // A deploy gives this function its grants after the spec.
  const isDeploying = !isUnknown(world.stackStatus) && isStackUpdating(world.stackStatus);
  return combine([...steps, pollJoins(world), isDeploying ? dueAt(world.now + POLL_INTERVAL) : undefined]);
}

function register({ workers }: World, arn: string, targets: readonly Target[]): Plan<ReconcileAction> {
  const registered = new Set(targets.filter((target) => !isDraining(target)).map(({ address }) => address));
  const isServing = (worker: GroupMember): boolean =>
    isEstablished(worker) && !worker.drainRequest && (machineState(worker) ?? 'running') === 'running';
  const missing = workers.filter(
    (worker) => worker.settings?.targetGroups?.includes(arn) && isServing(worker) && !registered.has(worker.id),
  );
  return act(...missing.map(({ id }) => ({ kind: 'register-worker', subject: id, arn }) as const));
}

/** A worker that is a healthy target is drained only once its group's new nodes are healthy targets too. */
export function awaitHealthyTargets(world: World, worker: GroupMember, replacement: Replacement): Step<never> {
  const { now, spec } = world;
  const { id, group, settings } = worker;
  if (!settings?.targetGroups || replacement.urgency === 'urgent') return undefined;
  const limit = replacement.at + spec.timers.joinDeadline;
  const forcedAt = settings.forceReplacement ? limit + settings.drainTimeout : undefined;
  const deadline = isVoluntary(replacement) ? forcedAt : limit;
  if (deadline !== undefined && now >= deadline) return undefined;

  const waits = settings.targetGroups.map((arn): Step<never> => {
    const health = healthByGroup(world).get(group.name)?.get(arn);
    if (!health) return undefined;
    if (isUnknown(health)) return waitForSource(id, health);
    const { stateOf } = health;
    const awaited = stateOf(worker) === 'healthy' ? health.awaited : undefined;
    if (!awaited) return undefined;
    const detail = `${replacement.reason}; it is drained when ${awaited.id} is healthy in target group ${nameOf(arn)}, not ${stateOf(awaited)}`;
    const isNew = now < (awaited.node?.createdAt ?? 0) + POLL_FOR;
    const poll = isNew ? dueAt(now + POLL_INTERVAL) : undefined;
    return combine([waitFor(id, 'replacement-pending', detail, deadline), poll]);
  });
  return waits.find((wait) => wait !== undefined);
}

interface TargetHealth {
  stateOf(worker: GroupMember): string;
  /** A worker that is not a healthy target yet. */
  readonly awaited?: GroupMember;
}

/** By group, and then by ARN. */
const healthByGroup = oncePer(({ workers, targets }: World) => {
  const groups = byGroup(workers).map((own) => {
    const arns = own[0]?.settings?.targetGroups ?? [];
    return [own[0]?.group.name, new Map(arns.map((arn) => [arn, healthOf(own, targets.get(arn) ?? [])]))] as const;
  });
  return new Map(groups);
});

function healthOf(workers: readonly GroupMember[], targets: Observed<readonly Target[]>): Observed<TargetHealth> {
  if (isUnknown(targets)) return targets;
  const since = Math.min(...workers.flatMap(({ replacement }) => replacement?.at ?? []));
  const byAddress = Map.groupBy(targets, ({ address }) => address);
  const stateOf = ({ id }: GroupMember): string => byAddress.get(id)?.[0]?.state ?? 'initial';
  const isAwaited = (worker: GroupMember): boolean =>
    stateOf(worker) === 'initial' || (stateOf(worker) !== 'healthy' && (worker.node?.createdAt ?? 0) >= since);
  return { stateOf, awaited: workers.filter(isStaying).find(isAwaited) };
}

function nameOf(arn: string): string {
  return arn.split('/')[1] ?? arn;
}
