/** An add-on's files, from the disk into a real API server, against `kubectl apply --server-side`. */
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { stringify } from 'yaml';
import { connectObjects } from '../../functions/addons/objects/objects.ts';
import { connectRest } from '../../functions/addons/objects/rest.ts';
import { readManifests } from '../../infra/addons/files/manifests.ts';
import { run } from '../../lab/tools/run.ts';
import { timeoutsOn } from '../../shared/clients/timeout.ts';
import { systemClock } from '../../shared/core/clock.ts';
import { kubectlFor, startApiServer } from '../unit/addons/api-server.ts';
import { until } from './lab.ts';
import { ratio, repeat, report } from './report.ts';

const TEXT = 'The quick brown fox jumps over the lazy dog. ';
const configMap = (name) => ({
  apiVersion: 'v1',
  kind: 'ConfigMap',
  metadata: { name },
  data: { text: TEXT.repeat(90) },
});

function definition(name) {
  const fields = Array.from({ length: 1000 }, (_, index) => [
    `field${index}`,
    { type: 'string', description: TEXT.repeat(6) },
  ]);
  const schema = { openAPIV3Schema: { type: 'object', properties: Object.fromEntries(fields) } };
  const versions = [{ name: 'v1', served: true, storage: true, schema }];
  const spec = {
    group: `${name}.example`,
    scope: 'Namespaced',
    names: { kind: 'Widget', plural: 'widgets' },
    versions,
  };
  return {
    apiVersion: 'apiextensions.k8s.io/v1',
    kind: 'CustomResourceDefinition',
    metadata: { name: `widgets.${spec.group}` },
    spec,
  };
}

const INPUTS = [
  { work: '20 ConfigMaps', count: 20, make: configMap },
  { work: '2,000 ConfigMaps, 8 MB', count: 2000, make: configMap },
  { work: '20 CustomResourceDefinitions, 8 MB', count: 20, make: definition },
];

export async function benchAddons({ runs }) {
  const figures = [];
  for (const input of INPUTS) {
    // A server of its own for each, since definitions leave one busy.
    const race = async () => [await timeApply(input, withKubectl), await timeApply(input, withMuster)];
    const results = await repeat(runs, race);
    const [baseline, times] = [0, 1].map((side) => results.map((result) => result[side]));
    figures.push({ work: input.work, ...ratio(times, baseline), most: 1.1 });
  }
  return report(figures);
}

async function timeApply({ count, make }, prepare) {
  const folder = mkdtempSync(join(tmpdir(), 'muster-bench-'));
  const api = await startApiServer(folder);
  try {
    const prefix = crypto.randomUUID().slice(0, 8);
    const file = join(folder, 'all.yaml');
    writeFileSync(
      file,
      Array.from({ length: count }, (_, index) => stringify(make(`n${prefix}-${index}`))).join('---\n'),
    );
    await until('the API is ready', api.isReady);
    const apply = await prepare(api, folder);
    const startedAt = performance.now();
    await apply(file);
    return performance.now() - startedAt;
  } finally {
    await api.stop();
    rmSync(folder, { recursive: true });
  }
}

function withMuster({ server, identity }) {
  const objects = connectObjects(() => connectRest(server, identity, timeoutsOn(systemClock)), systemClock);
  return (file) => objects.apply(server, readManifests(file));
}

async function withKubectl(api, folder) {
  const kubectl = await kubectlFor(api, folder);
  return (file) =>
    run('/bin/sh', ['-c', `${kubectl} apply --server-side -f ${file}`], { cwd: folder, env: { HOME: folder } });
}
