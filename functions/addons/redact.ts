import { redact, secretValuesIn, sensitiveValuesIn } from '../../shared/clients/kubernetes/redact.ts';
import { describeError } from '../../shared/core/errors.ts';
import { readContent } from '../../shared/store/addon-contents.ts';
import type { AddonContent } from '../../shared/store/packed.ts';
import type { Task } from './actions.ts';
import type { Context } from './clients.ts';
import { parseManifest, readRevisions, releaseOf } from './helm/revisions.ts';

/** An error is stored, logged and shown in the status, where people without access to Secrets can read it. */
export async function describeWithoutSecrets(error: unknown, task: Task, context: Context): Promise<string> {
  try {
    return redact(describeError(error), await secretsOf(task, context));
  } catch (cause) {
    return `its error is not shown, since the Secrets that it may quote could not be read: ${describeError(cause)}`;
  }
}

async function secretsOf(task: Task, context: Context): Promise<string[]> {
  const { spec, kubernetes } = context;
  const content = await contentOf(task, context);
  if (content && 'objects' in content) return secretValuesIn(content.objects);
  const removed = task.kind === 'remove-addon' ? (task.held?.releases ?? []) : [];
  const releases = content ? [releaseOf(content.chart)] : removed;
  const revisions = await Promise.all(releases.map((release) => readRevisions(kubernetes(spec.apiHost), release)));
  const rendered = revisions
    .flat()
    .flatMap(({ release: { manifest, hooks = [] } }) => [manifest, ...hooks.map((hook) => hook.manifest)]);
  return [...secretValuesIn(rendered.flatMap(parseManifest)), ...sensitiveValuesIn(content?.chart.values)];
}

async function contentOf(task: Task, context: Context): Promise<AddonContent | undefined> {
  if (task.kind === 'remove-addon') return undefined;
  return task.kind === 'install-chart' ? { chart: task.chart } : readContent(context, task.declaration);
}
