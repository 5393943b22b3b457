import { expect, it, onTestFinished } from 'vitest';
import { kubeletLink } from '../../../lab/light/kubelet.ts';

it("a scripted kubelet corrects its Node's status when an older report lands after the newest", async () => {
  const reports = [];
  const api = {
    async call(method, path, body) {
      if (path.endsWith('/status')) reports.push(body);
      return method === 'GET' ? reports[0] : {};
    },
    async *watch() {},
    disconnect() {},
  };
  const link = kubeletLink(api, { name: 'i-1', isControlPlane: false }, async () => undefined);
  await link.report(false, 'no network');
  await link.report(true, 'ready');

  onTestFinished(link.startSync(() => undefined));

  const statuses = () => reports.map(({ status }) => status.conditions.find(({ type }) => type === 'Ready').status);
  await expect.poll(statuses, { timeout: 60_000 }).toEqual(['False', 'True', 'True']);
});

it('a scripted kubelet corrects a running pod that was marked as not ready', async () => {
  const metadata = { namespace: 'kube-system', name: 'etcd', uid: '1' };
  const status = { phase: 'Running', conditions: [{ type: 'Ready', status: 'False' }] };
  const patched = [];
  const watched = Promise.withResolvers();
  const api = {
    async call(method, path, body) {
      await watched.promise;
      if (method === 'PATCH' && path.includes('/pods/etcd/')) patched.push(...body.status.conditions);
      return {};
    },
    async *watch() {
      yield { type: 'ADDED', object: { metadata, spec: { containers: [] }, status } };
    },
    disconnect() {},
  };

  onTestFinished(kubeletLink(api, { name: 'i-1' }, async () => undefined).startSync(watched.resolve));

  const ready = expect.objectContaining({ type: 'Ready', status: 'True' });
  await expect.poll(() => patched, { timeout: 60_000 }).toContainEqual(ready);
});
