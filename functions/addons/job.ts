/** One try of one add-on, in an invocation of its own. The lane records a job and sends its message; the job ends it. */
import { timeoutsOn } from '../../shared/clients/timeout.ts';
import type { Invocation, Pass, RunnerClients } from '../../shared/controller/lane.ts';
import { takeLease } from '../../shared/controller/lease.ts';
import { fencedWriter } from '../../shared/controller/writer.ts';
import { type Clock, SECOND } from '../../shared/core/clock.ts';
import type { Log } from '../../shared/core/log.ts';
import { isUnknown } from '../../shared/core/observed.ts';
import { type AddonJob, addonJobs, addonRecords } from '../../shared/store/table/addons.ts';
import { pauses } from '../../shared/store/table/pauses.ts';
import { readSpec } from '../../shared/store/table/spec.ts';
import type { AddonAction, Task } from './actions.ts';
import { runTask } from './apply.ts';
import type { AddonsClients, Context } from './clients.ts';
import { observeAddons } from './observe.ts';
import { describeWithoutSecrets } from './redact.ts';
import { describeFailure, lastFailure, tasksOf, waitIfBlocked } from './tasks.ts';

const MAX_MESSAGE = 500;
const UNDELIVERED_AFTER = 90 * SECOND;
const DIED = 'its invocation ended first: see the log of the addons function';

export async function startJob(action: AddonAction, { clock, save, wake }: Pass): Promise<void> {
  const { subject: name } = action;
  const job = action.kind === 'wake-job' ? action.job : newJob(action, clock.now());
  await save(addonJobs.put(name, { ...job, sentAt: clock.now() }));
  await wake('addons', { job: name });
}

function newJob(task: Task, now: number): AddonJob {
  const failure = lastFailure(task);
  return { name: task.subject, startedAt: now, sentAt: now, lastFailure: failure && describeFailure(failure) };
}

/** False when the invocation is for the lane itself. */
export async function runJob({ messages, holder, clock, log, connect }: Invocation<AddonsClients>): Promise<boolean> {
  const unfenced = connect(timeoutsOn(clock));
  const { table, leases, wake } = unfenced;
  const [named] = messages.flatMap((body) => /^\{"job":"([a-z0-9-]+)"\}$/.exec(body)?.[1] ?? []);
  const name = named ?? (await undeliveredJob(unfenced, clock));
  if (!name) return false;
  const fence = { lane: leaseOf(name), holder } as const;
  const lease = await takeLease(leases, fence, clock);
  if (!lease) return named !== undefined;
  try {
    // This invocation was meant for the lane.
    if (!named) await wake('addons');
    const clients = connect(lease.withTimeout);
    const [job, { spec }, paused] = await Promise.all([
      addonJobs.get(table, name),
      readSpec(table),
      pauses.list(table),
    ]);
    if (!job) return true;
    const save = fencedWriter(clients.table, fence, clock);
    await decideAndTry(job, { ...clients, clock, spec, pauses: paused, lastWaits: [], save }, log);
    await save(addonJobs.remove(name));
  } finally {
    // If this fails, the lease lapses by itself.
    while (!(await lease.releaseUnlessWoken().catch(() => true)));
    lease.abandon();
  }
  await wake('addons');
  return true;
}

/** One whose message was sent again and again, and which nothing runs. Any invocation will do for that. */
async function undeliveredJob({ table, leases }: RunnerClients, clock: Clock): Promise<string | undefined> {
  for (const { name, startedAt, sentAt } of await addonJobs.list(table)) {
    if (sentAt - startedAt > UNDELIVERED_AFTER && !(await leases.isHeld(leaseOf(name), clock.now()))) return name;
  }
  return undefined;
}

/** It decides anew, since its message may be late, and a pause, a deploy or a restore may have begun meanwhile. */
async function decideAndTry(job: AddonJob, context: Context, log: Log): Promise<void> {
  const world = await observeAddons(context);
  if (!world || isUnknown(world)) return;
  const task = tasksOf(world).find((each) => each.subject === job.name && !waitIfBlocked(world, each));
  if (!task) return;
  const { kind, subject, hash } = task;
  const { count = 0, since = job.startedAt } = lastFailure(task) ?? {};
  let { record } = task;
  const saveFailure = (message: string): Promise<void> => {
    const failure = { hash, count: count + 1, since, at: context.clock.now(), message };
    return context.save(addonRecords.put(subject, { ...record, failure }));
  };
  // Should this try die halfway, it counts as failed, and even going back to what was applied is work.
  const beforeChange = (): Promise<void> => {
    record = { ...record, applied: record.applied && 'in part' };
    return saveFailure(DIED);
  };
  try {
    await runTask(task, { ...context, beforeChange });
  } catch (error) {
    const message = (await describeWithoutSecrets(error, task, context)).slice(0, MAX_MESSAGE);
    log.warn(`${kind} failed: ${message}`, { subject });
    return saveFailure(message);
  }
  log.info(`${kind} succeeded`, { subject });
  if (kind === 'install-chart') await context.wake('join');
}

function leaseOf(name: string): `addon#${string}` {
  return `addon#${name}`;
}
