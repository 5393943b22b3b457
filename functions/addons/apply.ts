/** What a job does. Each step is safe to repeat, and an object is recorded before it can exist. */
import type { Write } from '../../shared/clients/aws/table.ts';
import type { ObjectName } from '../../shared/clients/kubernetes/types.ts';
import { contentHash } from '../../shared/core/documents.ts';
import { describeError } from '../../shared/core/errors.ts';
import { apiServer, HOW_TO_REPUBLISH } from '../../shared/core/names.ts';
import { readContent } from '../../shared/store/addon-contents.ts';
import { objectKey } from '../../shared/store/addon-objects.ts';
import type { AddonContent } from '../../shared/store/packed.ts';
import {
  addonRecords,
  addonRequests,
  type Inventory,
  inventories,
  KEPT_SHOWN_FOR,
  keptObjects,
} from '../../shared/store/table/addons.ts';
import { CLUSTER_ID, inits } from '../../shared/store/table/cluster.ts';
import type { ApplyAddon, Attempt, InstallNetwork, RemoveAddon, Task } from './actions.ts';
import type { Context } from './clients.ts';
import { installChart, isDeployed, uninstallChart } from './helm/charts.ts';
import { objectsOf, type Revision, readRevisions, releaseOf } from './helm/revisions.ts';
import { intersects, subtract, union } from './inventory-sets.ts';

interface JobContext extends Context {
  /** Records that the add-on is no longer as it was applied. */
  beforeChange(): Promise<void>;
}

export function runTask(task: Task, context: JobContext): Promise<void> {
  switch (task.kind) {
    case 'install-chart':
      return installNetwork(task, context);
    case 'apply-addon':
      return applyAddon(task, context);
    case 'remove-addon':
      return removeAddon(task, context);
  }
}

/** The network has no inventory: it is never removed, and Helm's revisions say what the cluster holds. */
async function installNetwork(task: InstallNetwork, context: JobContext): Promise<void> {
  const { chart, isRepair, requestedAt } = task;
  const revisions = await revisionsOf([releaseOf(chart)], context);
  if (isRepair || requestedAt !== undefined || !isDeployed(chart, revisions, isUnchanged(task))) {
    await context.beforeChange();
    await installChart({ chart }, revisions, context);
  }
  await context.save(putApplied(task, isRepair ? context.clock.now() : undefined));
}

async function applyAddon(task: ApplyAddon, context: JobContext): Promise<void> {
  const { subject: name, hash, declaration, wanted } = task;
  const { spec, objects, save } = context;
  const inventorySecrets = context.inventorySecrets(spec.apiHost);
  const [content, inventory] = await Promise.all([contentOf(task, context), inventorySecrets.read(name)]);
  const revisions = await revisionsOf(declaration.releases, context);
  const held = await mergeInventories(task, inventory?.held, revisions, context);
  const ahead = { ...union(held, declaration), stack: declaration.stack };
  await save(inventories.put(name, ahead));

  const isCurrent =
    isRecordedAsApplied(task, inventory) ||
    ('chart' in content && isDeployed(content.chart, revisions, isUnchanged(task)));
  // Old releases go first, since two of one chart may clash. Old objects go last, once their successors exist.
  await uninstall(subtract(held, wanted).releases, context);
  if (!isCurrent || task.requestedAt !== undefined) {
    await beginChange(ahead, context);
    if ('chart' in content) await installChart(content, revisions, context, wanted);
    else {
      const namespaces = content.namespaces ?? [content.namespace ?? []].flat();
      await objects.apply(apiServer(spec.apiHost), content.objects, namespaces);
    }
  }
  for (const patch of ('chart' in content && content.patches) || [])
    await context.kubernetes(spec.apiHost).amend(patch);
  await prune(task, held, context);

  const chartObjects = objectsOf(await revisionsOf(declaration.releases, context));
  const { releases, objects: declared, dependsOn } = declaration;
  const now = { ...ahead, releases, objects: declared, chartObjects, dependsOn };
  await requireSameCluster(task, context);
  await inventorySecrets.write(now, hash);
  await save(putApplied(task), inventories.put(name, now));
}

async function removeAddon(task: RemoveAddon, context: JobContext): Promise<void> {
  const { subject: name } = task;
  if (!task.isRetained) await deleteContents(task, context);
  await requireSameCluster(task, context);
  await context.inventorySecrets(context.spec.apiHost).remove(name);
  await context.save(addonRecords.remove(name), inventories.remove(name), addonRequests.remove(name));
}

async function deleteContents(task: RemoveAddon, context: JobContext): Promise<void> {
  const { subject: name, wanted } = task;
  const { spec, clock, save } = context;
  const inCluster = await context.inventorySecrets(spec.apiHost).read(name);
  const held = await mergeInventories(task, inCluster?.held, [], context);
  await save(inventories.put(name, held));
  await beginChange(held, context);
  await uninstall(subtract(held, wanted).releases, context);
  await prune(task, held, context);
  // This add-on may have changed an object that another one also declares, so the other is applied again.
  for (const sharing of wanted.filter((other) => intersects(held, other))) {
    await save(addonRequests.put(sharing.name, { name: sharing.name, at: clock.now() }));
  }
}

/** Merges three inventories: the table's (newer than any snapshot), the cluster's (restored with it) and Helm's. */
async function mergeInventories(
  task: ApplyAddon | RemoveAddon,
  inCluster: Inventory | undefined,
  revisions: readonly Revision[],
  context: Context,
): Promise<Inventory> {
  const none = { name: task.subject, releases: [], objects: [], since: context.clock.now() };
  const held = union(inCluster ?? task.held ?? none, task.held ?? none);
  const leaving = await revisionsOf(subtract(held, task.wanted).releases, context);
  return union(held, { ...none, chartObjects: objectsOf([...leaving, ...revisions]) });
}

function isRecordedAsApplied({ record, hash, epoch }: Attempt, inventory?: { readonly applied?: string }): boolean {
  const inTable = record.epoch === epoch ? record.applied : undefined;
  // The inventory is missing if an earlier Muster applied the add-on, or if somebody deleted it.
  return inventory ? inventory.applied === hash && (inTable ?? hash) === hash : inTable === hash;
}

function isUnchanged({ record, hash }: Attempt): boolean {
  return (record.applied ?? hash) === hash;
}

async function beginChange(held: Inventory, context: JobContext): Promise<void> {
  await context.beforeChange();
  try {
    await context.inventorySecrets(context.spec.apiHost).write(held);
  } catch (error) {
    // The webhook or policy that refuses this may be the very thing that the change repairs.
    if (!/webhook|AdmissionPolicy/.test(describeError(error))) throw error;
  }
}

async function contentOf({ declaration, hash }: ApplyAddon, context: Context): Promise<AddonContent> {
  const content = await readContent(context, declaration);
  if (!content) throw new Error(`the table does not hold its content: ${HOW_TO_REPUBLISH}`);
  if (contentHash(content) !== hash) throw new Error('a deploy has just changed it');
  return content;
}

async function revisionsOf(releases: readonly ObjectName[], { spec, kubernetes }: Context): Promise<Revision[]> {
  return (await Promise.all(releases.map((release) => readRevisions(kubernetes(spec.apiHost), release)))).flat();
}

async function uninstall(releases: readonly ObjectName[], context: Context): Promise<void> {
  const { network } = context.spec;
  const isNetwork = (release: ObjectName): boolean => !!network && objectKey(release) === objectKey(releaseOf(network));
  for (const release of releases) if (!isNetwork(release)) await uninstallChart(release, context);
}

/** Deletes what no add-on declares and no release has any more, and records what had to stay. */
async function prune({ subject, wanted }: ApplyAddon | RemoveAddon, held: Inventory, context: Context): Promise<void> {
  const { spec, clock, objects, save } = context;
  const inReleases = { releases: [], objects: objectsOf(await revisionsOf(held.releases, context)) };
  const all = { releases: [], objects: [...held.objects, ...(held.chartObjects ?? [])] };
  const unwanted = subtract(all, [...wanted, inReleases]).objects;
  if (unwanted.length === 0) return;
  const stayed = await objects.remove(apiServer(spec.apiHost), unwanted, [...wanted, inReleases]);
  const kept = { name: subject, at: clock.now(), objects: stayed };
  if (stayed.length > 0)
    await save(keptObjects.put(`${subject}#${contentHash(stayed)}`, kept, kept.at + KEPT_SHOWN_FOR));
  // What it depends on may be removed next, and with it the controller of the finalizers.
  if (held.dependsOn?.length) await objects.awaitDeletion(apiServer(spec.apiHost), unwanted);
}

/** If the cluster was restored while the job ran, only part of the job's work is in it. */
async function requireSameCluster({ epoch }: Attempt, { table }: Context): Promise<void> {
  if ((await inits.get(table, CLUSTER_ID))?.recovery?.epoch !== epoch)
    throw new Error('the cluster was restored meanwhile');
}

function putApplied(
  { subject, hash, epoch, record, requestedAt = record.requestedAt }: Attempt,
  repairedAt?: number,
): Write {
  return addonRecords.put(subject, { release: subject, applied: hash, epoch, requestedAt, repairedAt });
}
