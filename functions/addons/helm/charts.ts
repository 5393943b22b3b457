/** Installs and uninstalls a chart, and does around Helm what Helm leaves undone. */
import type { Manifest, ObjectName } from '../../../shared/clients/kubernetes/types.ts';
import { merge } from '../../../shared/core/documents.ts';
import { apiServer } from '../../../shared/core/names.ts';
import type { ChartSpec } from '../../../shared/spec/spec.ts';
import { isCascading, objectKey, referenceTo } from '../../../shared/store/addon-objects.ts';
import type { InventoryObject } from '../../../shared/store/table/addons.ts';
import type { Context } from '../clients.ts';
import {
  DOCUMENT_SEPARATOR,
  HASH_LABEL,
  hasBeenDeployed,
  matchesChart,
  objectsIn,
  objectsOf,
  parseManifest,
  RESOURCE_POLICY,
  type Revision,
  readRevisions,
  releaseOf,
  writeRevision,
} from './revisions.ts';

/** `mayBeUnlabelled`: whether a revision that an earlier Muster made can be taken to be from this repository. */
export function isDeployed(chart: ChartSpec, revisions: readonly Revision[], mayBeUnlabelled: boolean): boolean {
  const last = revisions.at(-1);
  if (last?.release.info.status !== 'deployed') return false;
  return (mayBeUnlabelled || HASH_LABEL in last.secret.labels) && matchesChart(last, chart);
}

export async function installChart(chart: ChartSpec, revisions: readonly Revision[], context: Context): Promise<void> {
  const { spec, helm, objects, kubernetes } = context;
  const [server, api] = [apiServer(spec.apiHost), kubernetes(spec.apiHost)];
  const last = revisions.at(-1);
  // Its own manifest again: no template generates a new password, no hook runs, and no repository is needed.
  if (last && isDeployed(chart, revisions, true)) return helm.rollBack(server, last.release, last.release.version);

  if (last) await clearHooks(last, matchesChart(last, chart), context);
  if (revisions.some(({ release }) => hasBeenDeployed(release.info.status))) {
    // A Helm that was killed leaves its revision unfinished, which blocks every later one. Under the lease none runs.
    for (const { secret, release } of revisions.filter(isUnfinished)) {
      await writeRevision(api, { secret, release: { ...release, info: { ...release.info, status: 'failed' } } });
    }
  } else {
    // Helm would upgrade a failed install, and so skip its install hooks. A new install adopts what that one made.
    await Promise.all(revisions.map(({ secret }) => api.deleteSecret(secret)));
  }
  if (last) await objects.prepareUpgrade(server, objectsOf(revisions));
  await namingRunningHook(releaseOf(chart), context, () => helm.install(server, chart));
}

/** Leaves its namespaces and definitions, for the caller to delete if they are empty. */
export async function uninstallChart(name: ObjectName, context: Context): Promise<void> {
  const { spec, helm, kubernetes } = context;
  const api = kubernetes(spec.apiHost);
  const last = (await readRevisions(api, name)).at(-1);
  if (!last) return;
  await clearHooks(last, last.release.info.status === 'uninstalling', context);
  // An uninstall heeds the policy in the stored manifest, and not the one on the object.
  if (objectsOf([last]).some(isCascading)) {
    const manifest = last.release.manifest?.split(DOCUMENT_SEPARATOR).map(keepingCascading).join('---');
    await writeRevision(api, { ...last, release: { ...last.release, manifest } });
  }
  await namingRunningHook(name, context, () => helm.uninstall(apiServer(spec.apiHost), name));
}

function keepingCascading(text: string): string {
  const documents = parseManifest(text);
  const keep = { metadata: { annotations: { [RESOURCE_POLICY]: 'keep' } } };
  const kept = (object: Manifest): object => (isCascading(referenceTo(object)) ? merge(object, keep) : object);
  if (!documents.map(referenceTo).some(isCascading)) return text;
  return documents.map((object) => `\n${JSON.stringify(kept(object))}\n`).join('---');
}

function isUnfinished({ release }: Revision): boolean {
  return /^(pending|uninstalling)/.test(release.info.status);
}

function unfinishedHooks({ release }: Revision): InventoryObject[] {
  return (release.hooks ?? [])
    .filter((hook) => /^(Running|Failed|Unknown)$/.test(hook.last_run?.phase ?? ''))
    .flatMap((hook) => objectsIn(hook.manifest, release))
    .filter(({ kind }) => kind === 'Job' || kind === 'Pod');
}

/**
 * Helm would kill a hook that is still running and start it again, and with some deletion policies would find a failed
 * one for ever.
 */
async function clearHooks(last: Revision, isRetry: boolean, { spec, objects }: Context): Promise<void> {
  const server = apiServer(spec.apiHost);
  for (const hook of unfinishedHooks(last)) {
    const state = await objects.hookState(server, hook);
    if (isRetry && state === 'running') {
      throw new Error(
        `its hook ${objectKey(hook)} is still running: let it end, or delete it to have it started again`,
      );
    }
    if (state && !(isRetry && state === 'succeeded')) await objects.deleteHook(server, hook);
  }
}

/** A Helm that runs out of time is killed, and cannot say what it was waiting for. */
async function namingRunningHook(name: ObjectName, context: Context, run: () => Promise<void>): Promise<void> {
  try {
    await run();
  } catch (cause) {
    const last = (await readRevisions(context.kubernetes(context.spec.apiHost), name).catch(() => [])).at(-1);
    const [hook] = last && isUnfinished(last) ? unfinishedHooks(last) : [];
    throw hook ? new Error(`its hook ${objectKey(hook)} has not finished`, { cause }) : cause;
  }
}
