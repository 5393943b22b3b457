/** A chart's `crds/`, which Helm would never upgrade. They are in no inventory, so they are never removed. */

import type { Manifest } from '../../../shared/clients/kubernetes/types.ts';
import { SECOND, sleep } from '../../../shared/core/clock.ts';
import { type Files, merge } from '../../../shared/core/documents.ts';
import { apiServer } from '../../../shared/core/names.ts';
import type { ChartSpec } from '../../../shared/spec/spec.ts';
import { isCascading, objectKey, referenceTo } from '../../../shared/store/addon-objects.ts';
import type { Context } from '../clients.ts';
import type { ObjectSet } from '../inventory-sets.ts';
import type { Live } from '../objects/live-object.ts';
import { TIME_TO_ESTABLISH } from '../objects/objects.ts';
import { parseManifest, releaseOf } from './revisions.ts';

/** The release whose `crds/` a definition follows. Several charts may ship the same one, in different versions. */
const OWNER = 'muster/crds-of';

export async function applyDefinitions(
  chart: ChartSpec,
  files: Files,
  wanted: readonly ObjectSet[],
  { spec, helm, objects, clock }: Context,
): Promise<void> {
  if (chart.skipCrds || !Object.keys(files).some((path) => /(^|\/)crds\/|\.tgz$/.test(path))) return;
  const server = apiServer(spec.apiHost);
  const owner = objectKey(releaseOf(chart));
  const others = new Set(wanted.flatMap((each) => [...each.releases, ...each.objects].map(objectKey)));
  others.delete(owner);
  const own: Manifest[] = [];
  for (const definition of parseManifest(await helm.definitions(chart, files, spec.kubernetesVersion))) {
    const live = await objects.read(server, referenceTo(definition));
    if (live && (others.has(objectKey(referenceTo(definition))) || !followsChart(live, others))) continue;
    own.push(merge(definition, { metadata: { annotations: { [OWNER]: owner } } }) as Manifest);
  }
  await objects.apply(server, own);
  // Helm refuses a template of a kind that is not served yet.
  const deadline = clock.now() + TIME_TO_ESTABLISH;
  const references = own.map(referenceTo).filter(isCascading);
  while (clock.now() < deadline && (await objects.whyNotReady(server, references))) await sleep(clock, SECOND / 5);
}

/** Not if a person applied it, a release has it among its templates, or another declared chart installed it. */
function followsChart({ metadata: { annotations = {}, managedFields = [] } }: Live, others: Set<string>): boolean {
  if ('meta.helm.sh/release-name' in annotations) return false;
  const owner = annotations[OWNER];
  return owner ? !others.has(owner) : managedFields.some(({ manager }) => manager === 'helm');
}
