import { MINUTE, SECOND } from '../../shared/clock.ts';
import {
  act,
  CLUSTER,
  combine,
  NOTHING,
  type Plan,
  type Step,
  waitFor,
  waitForSource,
  waitForStackUpdate,
} from '../../shared/lane/plan.ts';
import { isUnknown } from '../../shared/observed.ts';
import { type Declaration, isApplied } from '../../shared/records/addons.ts';
import { waitForResume } from '../../shared/records/pauses.ts';
import { contentHash } from '../../shared/spec/hash.ts';
import { isStackDoomed, isStackUpdating } from '../../shared/stack-status.ts';
import type { AddonAction, Attempt } from './actions.ts';
import type { Addons, AddonsSnapshot } from './observe.ts';

type Failure = NonNullable<Attempt['record']['failure']>;

const FIRST_BACKOFF = 5 * SECOND;
const LONGEST_BACKOFF = 5 * MINUTE;

export function planAddons(world: AddonsSnapshot): Plan<AddonAction> {
  if (!world) return NOTHING;
  if (isUnknown(world)) return waitForSource(CLUSTER, world);
  const network = planNetwork(world);
  // Workers wait for the network, so no slow chart may come between its tries.
  if (network && !attemptAt(world, world.network?.release ?? '', '').record.applied) return network;
  return oneAtATime(combine([network, ...planDeclared(world)]));
}

/** First tries come first, and retries take turns: a few that fail slowly are due again before the rest have had one. */
function oneAtATime(plan: Plan<AddonAction>): Plan<AddonAction> {
  const failedAt = (action: AddonAction): number => lastFailure(action)?.at ?? 0;
  const queue = plan.actions.toSorted((a, b) => failedAt(a) - failedAt(b));
  const passedOver = queue.slice(1).map((action) => {
    const failure = lastFailure(action);
    return failure && awaitRetry(action, failure);
  });
  return combine<AddonAction>([{ ...plan, actions: queue.slice(0, 1) }, ...passedOver]);
}

function planNetwork(world: Addons): Step<AddonAction> {
  const { network: chart } = world;
  if (!chart) return undefined;
  const attempt = attemptAt(world, chart.release, contentHash(chart));
  return isDone(attempt) ? undefined : whenPossible(world, { kind: 'install-chart', ...attempt, chart });
}

/** What was dropped goes first, since what takes its place may clash with it. */
function planDeclared(world: Addons): Step<AddonAction>[] {
  const { names, declarations, stackStatus } = world;
  const wanted = names.flatMap((name) => declarations.filter((declaration) => declaration.name === name));
  if (wanted.length < names.length || (!isUnknown(stackStatus) && isStackDoomed(stackStatus))) return [];
  const unfinished = wanted.filter(({ name, hash }) => !isDone(attemptAt(world, name, hash)));
  const defaults = unfinished.filter(({ isDefault }) => isDefault);
  const nextOfTheUsers = unfinished.filter(({ isDefault }) => !isDefault).slice(0, 1);
  return [
    ...planRemovals(world, wanted),
    ...[...defaults, ...nextOfTheUsers].map((declaration) => planAddon(world, declaration, wanted)),
  ];
}

function planRemovals(world: Addons, wanted: readonly Declaration[]): Step<AddonAction>[] {
  return world.holdings
    .filter(({ name }) => !world.names.includes(name))
    .toSorted((a, b) => (b.since ?? 0) - (a.since ?? 0))
    .map(
      (held) =>
        awaitDeploy(world, held.name) ??
        whenPossible(world, { kind: 'remove-addon', ...attemptAt(world, held.name, 'removed'), held, wanted }),
    );
}

function planAddon(world: Addons, declaration: Declaration, wanted: readonly Declaration[]): Step<AddonAction> {
  const { name, hash, minor = 0 } = declaration;
  const attempt = attemptAt(world, name, hash);
  if (minor > world.runningMinor) {
    return waitFor(name, 'rollout-pending', `not every control plane runs 1.${minor} yet`);
  }
  const held = world.holdings.find((each) => each.name === name);
  // One that is new, or only applied again after a restore, has nothing to lose.
  // And an update that adds the whole cluster waits for its new ones.
  const isChange = (attempt.record.applied ?? hash) !== hash;
  return (
    (isChange ? awaitDeploy(world, name) : undefined) ??
    whenPossible(world, { kind: 'apply-addon', ...attempt, declaration, held, wanted })
  );
}

/** Until an update has ended, its declarations are half written and may yet be rolled back. */
function awaitDeploy({ stackStatus }: Addons, subject: string): Step<never> {
  if (isUnknown(stackStatus)) return waitForSource(subject, stackStatus);
  return isStackUpdating(stackStatus) ? waitForStackUpdate(subject, 'its change', stackStatus) : undefined;
}

function whenPossible({ now, pause, isApiReady }: Addons, action: AddonAction): Plan<AddonAction> {
  const { subject } = action;
  const failure = lastFailure(action);
  if (pause) return waitForResume(subject, 'changing the add-on', pause);
  if (failure) {
    const retryAt = failure.at + Math.min(FIRST_BACKOFF * 2 ** (failure.count - 1), LONGEST_BACKOFF);
    if (now < retryAt) return awaitRetry(action, failure, retryAt);
  }
  if (isUnknown(isApiReady)) return waitForSource(subject, isApiReady);
  if (!isApiReady) return waitFor(subject, 'api-not-ready', 'the API is not ready');
  return act(action);
}

/** A failure with other content does not count. */
function lastFailure({ record: { failure }, hash }: Attempt): Failure | undefined {
  return failure?.hash === hash ? failure : undefined;
}

function awaitRetry({ subject }: Attempt, { count, message }: Failure, retryAt?: number): Plan<never> {
  return waitFor(subject, 'addon-backoff', `try ${count} failed: ${message}`, retryAt);
}

function attemptAt({ records, epoch }: Addons, subject: string, hash: string): Attempt {
  return { subject, hash, epoch, record: records.find(({ release }) => release === subject) ?? { release: subject } };
}

function isDone({ record, hash, epoch }: Attempt): boolean {
  return isApplied(record, hash, epoch);
}
