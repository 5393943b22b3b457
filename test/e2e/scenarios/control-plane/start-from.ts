import { S3 } from '@aws-sdk/client-s3';
import { expect } from 'vitest';
import { backupsBucket } from '../../support/buckets.ts';
import { eventually } from '../../support/lab.ts';
import { isReady } from '../../support/readiness.ts';

const labels = { app: 'heir' };
const command = ['sh', '-c', 'echo "$WORD"; trap exit TERM; sleep 3600 & wait'];
const container = { name: 'main', image: 'lab.local/busybox:1', command, envFrom: [{ secretRef: { name: 'heir' } }] };
const items = [
  { apiVersion: 'v1', kind: 'Secret', metadata: { name: 'heir' }, stringData: { WORD: 'inherited' } },
  {
    apiVersion: 'apps/v1',
    kind: 'Deployment',
    metadata: { name: 'heir' },
    spec: { selector: { matchLabels: labels }, template: { metadata: { labels }, spec: { containers: [container] } } },
  },
];

/** Gives the cluster a Secret and a workload that reads it. Only the deletion's own snapshot will hold them. */
export async function addDataToRestore(lab, cluster) {
  const list = JSON.stringify({ apiVersion: 'v1', kind: 'List', items });
  expect(await lab.try('kubectl', ['apply', `--context=${cluster}`, '-f', '-'], list)).toMatchObject({ code: 0 });
}

export async function startFromOf(lab, cluster) {
  const s3 = await lab.client(S3);
  const Bucket = await backupsBucket(s3, cluster);
  const { Body } = await s3.getObject({ Bucket, Key: 'teardown.json' });
  return JSON.parse(await Body.transformToString()).startFrom;
}

export async function expectDataRestored(lab, cluster) {
  const { nodes, endpoint, recovery } = await lab.settled(cluster);
  const names = (await lab.get('nodes')).items.map(({ metadata }) => metadata.name);
  const settings = async (name, key) => (await lab.get('configmap', name, '-n', 'kube-system')).data[key];

  expect(recovery.restored).toBeDefined();
  expect(names.sort()).toEqual(nodes.map(({ id }) => id).sort());
  expect(await settings('kubeadm-config', 'ClusterConfiguration')).toContain(new URL(endpoint).host);
  expect(await settings('kube-proxy', 'kubeconfig.conf')).toContain(endpoint);
  await eventually(async () => expect(await lab.run('kubectl', 'logs', 'deployment/heir')).toBe('inherited\n'));
  // CoreDNS reaches the API through its Service, so it is Ready only where kube-proxy has found the API's new name.
  await eventually(async () => {
    const { items: pods } = await lab.get('pods', '-n', 'kube-system', '-l', 'k8s-app=kube-dns');
    expect(pods.filter((pod) => isReady(pod) && names.includes(pod.spec.nodeName))).not.toEqual([]);
  });
}
