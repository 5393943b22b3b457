/** Writing every Secret again under a new key, against the command that Kubernetes' manual gives for that. */
import { randomBytes } from 'node:crypto';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { rewritePage } from '../../../functions/control-plane/rotation/patch-secrets.ts';
import { run } from '../../../lab/tools/run.ts';
import { kubectlFor } from '../../unit/addons/api-server.ts';
import { createSecrets, startEncryptingServer } from '../../unit/pki/encrypting-server.ts';
import { until } from '../lab.ts';
import { ratio, repeat, report } from '../report.ts';

const INPUTS = [
  { work: '50 Secrets of 2 KB', count: 50, bytes: 2000 },
  { work: '5,000 Secrets of 2 KB', count: 5000, bytes: 2000 },
  { work: '200 Secrets of 500 KB', count: 200, bytes: 500_000 },
];

async function withMuster({ kubernetes }) {
  let token = await rewritePage(kubernetes);
  while (token) token = await rewritePage(kubernetes, token);
}

async function withKubectl(api, folder) {
  const kubectl = await kubectlFor(api, folder);
  const script = `${kubectl} get secrets --all-namespaces -o json | ${kubectl} replace --validate=false -f -`;
  await run('/bin/sh', ['-c', script], { cwd: folder, env: { HOME: folder } });
}

async function race({ count, bytes }) {
  const folder = mkdtempSync(join(tmpdir(), 'muster-bench-'));
  async function timeWith(keys, work) {
    const api = await startEncryptingServer(folder, keys);
    try {
      await until('the API is ready', api.isReady);
      const startedAt = performance.now();
      await work(api, folder);
      return performance.now() - startedAt;
    } finally {
      await api.stop();
    }
  }
  try {
    await timeWith([1], (api) => createSecrets(api, count, randomBytes(bytes)));
    const times = { baseline: await timeWith([2, 1], withKubectl), muster: await timeWith([3, 2], withMuster) };
    // This list fails if a Secret was left out.
    await timeWith([3], ({ kubernetes }) => kubernetes.secretsLabelled('default', 'absent'));
    return times;
  } finally {
    rmSync(folder, { recursive: true });
  }
}

export async function benchSecrets({ runs }) {
  const figures = [];
  for (const input of INPUTS) {
    const results = await repeat(runs, () => race(input));
    const [times, baseline] = ['muster', 'baseline'].map((side) => results.map((result) => result[side]));
    figures.push({ work: input.work, ...ratio(times, baseline), most: 1.1 });
  }
  return report(figures);
}
