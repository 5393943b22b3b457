/** A job is one attempt at one add-on, in its own invocation. The lane writes its record, and the job deletes it. */
import { timeoutsOn } from '../../shared/clients/timeout.ts';
import type { Invocation, RunnerClients } from '../../shared/controller/lane.ts';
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
const INVOCATION_DIED = 'its invocation ended first: see the log of the addons function';

export async function startJob(action: AddonAction, { clock, save, wake }: Context): Promise<void> {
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
    // This invocation was meant for the lane, so the lane needs another.
    if (!named) await wake('addons');
    const clients = connect(lease.withTimeout);
    const [job, { spec }, paused] = await Promise.all([
      addonJobs.get(table, name),
      readSpec(table),
      pauses.list(table),
    ]);
    if (!job) return true;
    const save = fencedWriter(clients.table, fence, clock);
    await planAndRunTask(job, { ...clients, clock, spec, pauses: paused, lastWaits: [], save }, log);
    await save(addonJobs.remove(name));
  } finally {
    // If this fails, the lease lapses by itself.
    while (!(await lease.releaseUnlessWoken().catch(() => true)));
    lease.abandon();
  }
  await wake('addons');
  return true;
}

/** Finds a job whose messages keep getting lost and which nothing runs, so that this invocation can run it. */
async function undeliveredJob({ table, leases }: RunnerClients, clock: Clock): Promise<string | undefined> {
  for (const { name, startedAt, sentAt } of await addonJobs.list(table)) {
    if (sentAt - startedAt > UNDELIVERED_AFTER && !(await leases.isHeld(leaseOf(name), clock.now()))) return name;
  }
  return undefined;
}

/** Plans again, since the message may be late, and a pause, a deploy or a restore may have begun meanwhile. */
async function planAndRunTask(job: AddonJob, context: Context, log: Log): Promise<void> {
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
  // Records a failure in advance, in case the invocation dies. Even the previous content must then be applied again.
  const beforeChange = (): Promise<void> => {
    record = { ...record, applied: record.applied && 'in part' };
    return saveFailure(INVOCATION_DIED);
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
