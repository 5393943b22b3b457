/** An add-on is applied once those that it depends on are ready, and they stay until it is gone. */
import { type Step, waitFor, waitForSource } from '../../shared/controller/plan.ts';
import { isUnknown, knownOrNone } from '../../shared/core/observed.ts';
import { isApplied } from '../../shared/store/addon-objects.ts';
import type { ApplyAddon, RemoveAddon, Task } from './actions.ts';
import type { AddonsWorld } from './observe.ts';

export function awaitDependencies(world: AddonsWorld, task: Task): Step<never> {
  if (task.kind === 'remove-addon') return task.isRetained ? undefined : awaitDependents(world, task);
  // One that is only checked after a restore, or applied again on request, changes nothing that it did not have.
  if (task.kind === 'install-chart' || appliedHash(world, task) === task.hash) return undefined;
  return task.declaration.dependsOn?.map((name) => awaitReady(world, task, name)).find(Boolean);
}

/** The cluster's own record counts when the table has lost its one. */
export function appliedHash({ inventorySecrets }: AddonsWorld, { subject, record }: Task): string | undefined {
  return record.applied ?? knownOrNone(inventorySecrets).find(({ name }) => name === subject)?.applied;
}

function awaitReady({ records, epoch, unready }: AddonsWorld, task: ApplyAddon, name: string): Step<never> {
  const { subject, wanted } = task;
  const declared = wanted.find((each) => each.name === name);
  if (!declared) return waitFor(subject, 'addon-dependency', `it depends on ${name}, which no stack declares`);
  const record = records.find(({ release }) => release === name);
  if (!isApplied(record, declared.hash, epoch))
    return waitFor(subject, 'addon-pending', `it depends on ${name}, which is not applied yet`);
  const why = unready[name];
  if (why === undefined) return undefined;
  if (isUnknown(why)) return waitForSource(subject, why);
  return waitFor(subject, 'addon-dependency', `it depends on ${name}, whose ${why}`);
}

function awaitDependents({ inventories }: AddonsWorld, { subject, wanted }: RemoveAddon): Step<never> {
  const staying = wanted.find(({ dependsOn }) => dependsOn?.includes(subject));
  if (staying) return waitFor(subject, 'addon-dependency', `it is not removed while ${staying.name} depends on it`);
  const leaving = inventories.find(({ dependsOn }) => dependsOn?.includes(subject));
  return leaving && waitFor(subject, 'addon-pending', `it is removed after ${leaving.name}, which depended on it`);
}
