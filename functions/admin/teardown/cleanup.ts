/** Clears away what would hold up a stack's deletion, or be left behind by it. It asks nothing of the cluster. */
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
const CALLS_AT_ONCE = 5;
/** Keeps a pass short, so that a hand-over is never missed. */
const CALLS_PER_PASS = 50;

export interface CleanupContext {
  readonly cluster: string;
  readonly clock: Clock;
  readonly autoScaling: AutoScaling;
  readonly unmanaged: UnmanagedResources;
  resumeTermination(group: Group): Promise<void>;
}

/** Only its owner can remove it. */
class Protected extends Error {}

/** What is still there when all is done or the deadline has come; undefined when it is time to hand over. */
export async function cleanUp(site: CleanupContext, deadlines: Deadlines): Promise<Observed<string[]> | undefined> {
  const { clock } = site;
  try {
    for (;;) {
      const obstacles = await pass(site);
      if (isClear(obstacles) || clock.now() >= deadlines.deadline) return obstacles;
      if (clock.now() >= deadlines.handOverAt) return undefined;
      await sleep(clock, POLL_INTERVAL);
    }
  } catch (error) {
    if (error instanceof Protected) return [error.message];
    throw error;
  }
}

function isClear(obstacles: Observed<string[]>): boolean {
  return !isUnknown(obstacles) && obstacles.length === 0;
}

/** Machines go first, or their controller would make it all again. */
async function pass(site: CleanupContext): Promise<Observed<string[]>> {
  const { detachedMachines, loadBalancers, targetGroups, securityGroups } = site.unmanaged;
  let obstacles = await releaseGroups(site);
  for (const kind of [detachedMachines, loadBalancers, targetGroups, securityGroups]) {
    if (isClear(obstacles)) obstacles = await removeAll(kind);
  }
  return obstacles;
}

async function releaseGroups(site: CleanupContext): Promise<Observed<string[]>> {
  const groups = await observe('Auto Scaling', () => site.autoScaling.groups(site.cluster));
  if (isUnknown(groups)) return groups;
  const failures = await pLimit(CALLS_AT_ONCE).map(planCleanup(groups).slice(0, CALLS_PER_PASS), (release) =>
    carryOut(site, release).then(() => [], describeError),
  );
  return [...new Set(failures.flat()), ...deletionBlockers(groups)];
}

function carryOut(
  { cluster, autoScaling, resumeTermination }: CleanupContext,
  release: CleanupAction,
): Promise<unknown> {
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
  const failures = await pLimit(CALLS_AT_ONCE).map(ids.slice(0, CALLS_PER_PASS), (id) =>
    remove(id).then(
      () => [],
      (error: unknown) => ({ id, error }),
    ),
  );
  const guarded = failures
    .flat()
    .filter(({ error }) => isErrorNamed(error, 'OperationNotPermittedException', 'OperationNotPermitted'));
  if (guarded.length > 0) {
    const kind = guarded.some(({ id }) => INSTANCE_ID_PATTERN.test(id)) ? 'termination' : 'deletion';
    throw new Protected(`turn off the ${kind} protection of ${guarded.map(({ id }) => id).join(' and ')}`);
  }
  return [...failures.flat().map(({ id, error }) => `${id}: ${describeError(error)}`), ...ids.slice(CALLS_PER_PASS)];
}
