/** Which jobs start now, and what the other add-ons wait for. */
import { JOBS_AT_ONCE } from '../../shared/controller/addon-jobs.ts';
import {
  act,
  CLUSTER,
  combine,
  EMPTY_PLAN,
  type Plan,
  reportRefusal,
  type Step,
  waitFor,
  waitForSource,
} from '../../shared/controller/plan.ts';
import { MINUTE, SECOND } from '../../shared/core/clock.ts';
import { isUnknown } from '../../shared/core/observed.ts';
import type { AddonJob } from '../../shared/store/table/addons.ts';
import type { AddonAction, Task } from './actions.ts';
import { awaitDependencies } from './dependencies.ts';
import { intersects } from './inventory-sets.ts';
import type { AddonsSnapshot, AddonsWorld } from './observe.ts';
import { describeFailure, lastFailure, otherStackOf, tasksOf, waitIfBlocked } from './tasks.ts';

/** How long a slow or failing add-on blocks those after it, counted from its first attempt. */
const MAX_HOLD = 2 * MINUTE;
/** By then the lease of a job that has died has lapsed. */
const WAKE_JOB_AFTER = 30 * SECOND;

export function planAddons(world: AddonsSnapshot): Plan<AddonAction> {
  if (!world) return EMPTY_PLAN;
  if (isUnknown(world)) return waitForSource(CLUSTER, world);
  const tasks = tasksOf(world);
  const busy = world.jobs.map(({ name }) => name);
  const steps: Step<AddonAction>[] = world.jobs.map((job) => watchJob(world, job));
  // First attempts go first, then the oldest failure. Otherwise a few that fail slowly would starve the other retries.
  const failedAt = (task: Task): number => lastFailure(task)?.at ?? 0;
  for (const task of tasks.toSorted((a, b) => failedAt(a) - failedAt(b))) {
    if (busy.includes(task.subject)) continue;
    const wait = waitIfBlocked(world, task) ?? awaitEarlier(world, task, tasks) ?? awaitOtherJobs(world, task, busy);
    if (!wait) busy.push(task.subject);
    steps.push(wait ?? act(task));
  }
  return combine([...steps, reportRefusal('add-ons', world.inventorySecrets, world.missingFromNetwork)]);
}

function watchJob({ now }: AddonsWorld, job: AddonJob): Plan<AddonAction> {
  const { name: subject, lastFailure: failure } = job;
  return combine<AddonAction>([
    failure
      ? waitFor(subject, 'addon-backoff', `it is being tried again, since ${failure}`)
      : waitFor(subject, 'addon-pending', 'its job is running'),
    now - job.sentAt < WAKE_JOB_AFTER ? undefined : act({ kind: 'wake-job', subject, isRoutine: true, job }),
  ]);
}

/** An add-on comes after all before it, but a default one not after another, and another stack's not after a user's. */
function predecessorsOf(task: Task, tasks: readonly Task[]): Task[] {
  const isIndependent = (earlier: Task): boolean =>
    isDefault(task) ? isDefault(earlier) : otherStackOf(task) !== undefined && isUsers(earlier);
  return tasks.slice(0, tasks.indexOf(task)).filter((earlier) => !isIndependent(earlier));
}

function awaitEarlier(world: AddonsWorld, task: Task, tasks: readonly Task[]): Step<never> {
  if (lastFailure(task)) return undefined;
  for (const earlier of predecessorsOf(task, tasks).toReversed()) {
    const until = blocksUntil(world, earlier);
    if (until <= world.now) continue;
    const deadline = Number.isFinite(until) ? until : undefined;
    return waitFor(task.subject, 'addon-pending', `it comes after ${earlier.subject}`, deadline);
  }
  return undefined;
}

/** A user's add-on blocks later ones during its first retries too. Any other blocks them only for its first attempt. */
function blocksUntil(world: AddonsWorld, task: Task): number {
  const job = world.jobs.find(({ name }) => name === task.subject);
  const failure = lastFailure(task);
  if (job && !job.lastFailure) return job.startedAt + MAX_HOLD;
  if (awaitDependencies(world, task)) return 0;
  if (failure) return isUsers(task) ? (failure.since ?? 0) + MAX_HOLD : 0;
  return isUsers(task) || !waitIfBlocked(world, task) ? Number.POSITIVE_INFINITY : 0;
}

/** Two jobs never work on the same release or object. */
function awaitOtherJobs(world: AddonsWorld, task: Task, busy: readonly string[]): Step<never> {
  const thingsOf = (name: string) => [...world.declarations, ...world.inventories].filter((each) => each.name === name);
  const own = thingsOf(task.subject);
  const conflicting = busy.find((name) =>
    thingsOf(name).some((theirs) => own.some((ours) => intersects(ours, theirs))),
  );
  const failure = lastFailure(task);
  // Retries leave one job free for a first attempt.
  const isFull = task.kind !== 'install-chart' && busy.length >= JOBS_AT_ONCE - (failure ? 1 : 0);
  if (!conflicting && !isFull) return undefined;
  if (failure) return waitFor(task.subject, 'addon-backoff', describeFailure(failure));
  return waitFor(task.subject, 'addon-pending', `its job starts after that of ${conflicting ?? busy.join(' or ')}`);
}

function isUsers(task: Task): boolean {
  return task.kind === 'apply-addon' && !isDefault(task);
}

function isDefault(task: Task): boolean {
  return task.kind === 'apply-addon' && task.declaration.isDefault === true;
}
