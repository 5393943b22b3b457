/** Deletes what would block a stack's deletion, or be left behind by it. It does not use the Kubernetes API. */
import pLimit from 'p-limit';
import type { AutoScaling, Group } from '../../../shared/clients/aws/auto-scaling.ts';
import { type Clock, MINUTE, SECOND, sleep } from '../../../shared/core/clock.ts';
import { describeError, isErrorNamed } from '../../../shared/core/errors.ts';
import { INSTANCE_ID_PATTERN } from '../../../shared/core/names.ts';
import { isUnknown, type Observed, observe } from '../../../shared/core/observed.ts';
import type { Deadlines } from '../await-ready.ts';
import type { ResourceDeleter } from '../machines.ts';
import { type CleanupAction, deletionBlockers, planCleanup } from './plan.ts';
import type { UnmanagedResources } from './unmanaged-resources.ts';

export const TEARDOWN_TIMEOUT = 20 * MINUTE;
const POLL_INTERVAL = 2 * SECOND;
const PROTECTION_ERRORS = ['OperationNotPermittedException', 'OperationNotPermitted'];
const CALLS_AT_ONCE = 5;
/** Keeps a pass short, so that a hand-over is never missed. */
const CALLS_PER_PASS = 50;

interface CleanupContext {
  readonly cluster: string;
  readonly clock: Clock;
  readonly autoScaling: AutoScaling;
  readonly unmanaged: UnmanagedResources;
  resumeTermination(group: Group): Promise<void>;
}

/** A resource has deletion or termination protection, which only its owner can turn off. */
class ProtectedError extends Error {}

/** Returns what is left once all is done or the deadline has passed, or undefined when it is time to hand over. */
export async function cleanUp(context: CleanupContext, deadlines: Deadlines): Promise<Observed<string[]> | undefined> {
  const { clock } = context;
  try {
    for (;;) {
      const obstacles = await cleanUpOnce(context);
      if (isClear(obstacles) || clock.now() >= deadlines.deadline) return obstacles;
      if (clock.now() >= deadlines.handOverAt) return undefined;
      await sleep(clock, POLL_INTERVAL);
    }
  } catch (error) {
    if (error instanceof ProtectedError) return [error.message];
    throw error;
  }
}

function isClear(obstacles: Observed<string[]>): boolean {
  return !isUnknown(obstacles) && obstacles.length === 0;
}

/** Instances go first, or the load balancer controller on them would recreate the rest. */
async function cleanUpOnce(context: CleanupContext): Promise<Observed<string[]>> {
  const { detachedMachines, loadBalancers, targetGroups, securityGroups } = context.unmanaged;
  let obstacles = await releaseGroups(context);
  for (const kind of [detachedMachines, loadBalancers, targetGroups, securityGroups]) {
    if (isClear(obstacles)) obstacles = await removeAll(kind);
  }
  return obstacles;
}

async function releaseGroups(context: CleanupContext): Promise<Observed<string[]>> {
  const groups = await observe('Auto Scaling', () => context.autoScaling.groups(context.cluster));
  if (isUnknown(groups)) return groups;
  const failures = await pLimit(CALLS_AT_ONCE).map(planCleanup(groups).slice(0, CALLS_PER_PASS), (release) =>
    applyCleanup(context, release).then(() => [], describeError),
  );
  return [...new Set(failures.flat()), ...deletionBlockers(groups)];
}

function applyCleanup(context: CleanupContext, release: CleanupAction): Promise<unknown> {
  const { cluster, autoScaling, resumeTermination } = context;
  switch (release.kind) {
    case 'resume-termination':
      return resumeTermination(release.group);
    case 'unprotect':
      return autoScaling.protect(release.instance, false);
    case 'terminate':
      return autoScaling.terminate(release.instance, { shrink: false });
    case 'abandon':
      return autoScaling.complete(cluster, release.instance, 'launch', 'ABANDON');
    case 'let-go':
      return autoScaling.complete(cluster, release.instance, 'terminate', 'CONTINUE');
  }
}

async function removeAll({ list, remove }: ResourceDeleter): Promise<Observed<string[]>> {
  const ids = await observe('AWS', list);
  if (isUnknown(ids)) return ids;
  const results = await pLimit(CALLS_AT_ONCE).map(ids.slice(0, CALLS_PER_PASS), (id) =>
    remove(id).then(
      () => [],
      (error: unknown) => ({ id, error }),
    ),
  );
  const failures = results.flat();
  const guarded = failures.filter(({ error }) => isErrorNamed(error, ...PROTECTION_ERRORS));
  if (guarded.length > 0) {
    const kind = guarded.some(({ id }) => INSTANCE_ID_PATTERN.test(id)) ? 'termination' : 'deletion';
    throw new ProtectedError(`turn off the ${kind} protection of ${guarded.map(({ id }) => id).join(' and ')}`);
  }
  return [...failures.map(({ id, error }) => `${id}: ${describeError(error)}`), ...ids.slice(CALLS_PER_PASS)];
}
