/** A fail-closed webhook in pods, quotas, a finalizer and a chart with hooks: see the chart in `tenant/`. */
import { expect } from 'vitest';
import { eventually } from '../lab.ts';

export const WEBHOOK = 'policy.lived-in.test';
const NAMESPACE = '--namespace=lived-in';
const FORBIDDEN = { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'probe', labels: { forbidden: '' } } };

/** The backend runs on `group`, which should be one whose machines the tests do not kill. */
export async function installTenant(lab, group, cluster = '') {
  const options = [`--kube-context=${cluster}`, NAMESPACE, '--create-namespace', `--set=group=${group}`, '--wait'];
  await lab.run('helm', 'install', 'lived-in', 'test/e2e/support/workloads/tenant', ...options);
  await untilDenying(lab, cluster);
}

/** What the API says to an administrator who breaks the policy. */
export async function tryForbiddenWrite(lab, cluster = '') {
  const args = ['create', `--context=${cluster}`, '--dry-run=server', '--validate=false', '-f', '-'];
  const { stdout, stderr } = await lab.try('kubectl', args, JSON.stringify(FORBIDDEN));
  return stdout + stderr;
}

export async function untilDenying(lab, cluster = '') {
  try {
    await eventually(async () =>
      expect(await tryForbiddenWrite(lab, cluster)).toContain(`"${WEBHOOK}" denied the request`),
    );
  } catch (error) {
    console.log((await lab.try('kubectl', ['describe', `--context=${cluster}`, NAMESPACE, 'nodes,pods'])).stdout);
    throw error;
  }
}

export function scaleBackend(lab, replicas) {
  return lab.run('kubectl', 'scale', NAMESPACE, 'deployment/backend', `--replicas=${replicas}`);
}
