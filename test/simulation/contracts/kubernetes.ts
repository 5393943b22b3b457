/** What the lanes rely on in Kubernetes. The in-memory one and the real one must both pass. */
import { expect, it } from 'vitest';
import type { Kubernetes, Manifest } from '../../../shared/clients/kubernetes/types.ts';
import { SECOND } from '../../../shared/core/clock.ts';
import { signedRequest } from '../kubernetes/signing-requests.ts';
import type { Eventually } from './eventually.ts';

export interface KubernetesUnderTest {
  readonly kubernetes: Kubernetes;
  /** A Ready node that can run `lab.local/busybox:1`. */
  readonly node: string;
  readonly eventually: Eventually;
}

const namespace = 'default';

/** Declares the tests. They leave a budget, a claim and a volume, each named `contract` and used by no pod. */
export function kubernetesContract(subject: () => KubernetesUnderTest | Promise<KubernetesUnderTest>): void {
  it('is ready', async () => {
    expect(await (await subject()).kubernetes.isReady()).toBe(true);
  });

  it('patches a Node without losing what it had, and only the Node that was meant', async () => {
    const { kubernetes } = await subject();
    const find = async () => (await kubernetes.nodes()).find(({ name }) => name === 'contract');
    const metadata = { name: 'contract', labels: { first: '1' } };
    await kubernetes.apply({ apiVersion: 'v1', kind: 'Node', metadata, spec: { providerID: 'contract:///1' } });
    const node = required(await find());
    expect(node).toMatchObject({ providerId: 'contract:///1', isReady: false, isCordoned: false });

    await kubernetes.patchNode(node, { isCordoned: true });
    await kubernetes.patchNode(node, { labels: { second: '2' }, annotations: { note: 'a' } });
    const patched = { isCordoned: true, labels: { first: '1', second: '2' }, annotations: { note: 'a' } };
    expect(await find()).toMatchObject(patched);

    const sameName = { ...node, uid: 'another' };
    await expect(kubernetes.patchNode(sameName, { isCordoned: false })).rejects.toThrow();
    await kubernetes.deleteNode(sameName);
    expect(await find()).toMatchObject(patched);

    await kubernetes.deleteNode(node);
    await kubernetes.deleteNode(node);
    expect(await find()).toBeUndefined();
    await expect(kubernetes.patchNode(node, { isCordoned: true })).rejects.toThrow();
  });

  it('evicts as many pods as their budget allows, never another pod of the same name, and deletes regardless', async () => {
    const { kubernetes, node, eventually } = await subject();
    const pods = async () => (await kubernetes.podsOn([node])).filter(({ labels }) => labels.app === 'contract');
    const budget = async () => (await kubernetes.budgets()).find(({ name }) => name === 'contract');
    await Promise.all(['contract-a', 'contract-b'].map((name) => kubernetes.apply(podOn(node, name))));
    await kubernetes.apply(BUDGET);
    await eventually(async () => expect(await budget()).toMatchObject({ allowed: 1, healthy: 2, expected: 2 }));
    const listed = await pods();
    const [first, second] = [required(listed[0]), required(listed[1])];
    expect(first).toMatchObject({ phase: 'Running', isReady: true, belongsToNode: false, gracePeriod: 5 * SECOND });

    await kubernetes.deletePod({ ...first, uid: 'another' }, SECOND);
    expect((await pods()).filter((pod) => pod.isTerminating)).toEqual([]);
    expect(await kubernetes.evict(first)).toBeUndefined();
    expect((await pods()).filter((pod) => pod.isTerminating).map((pod) => pod.uid)).toEqual([first.uid]);
    expect(await kubernetes.evict(second)).toMatchObject({ isByBudget: true });
    expect(await kubernetes.evict(first)).toBeUndefined();

    await kubernetes.deletePod(second, SECOND);
    await eventually(async () => expect(await pods()).toEqual([]));
    expect(await kubernetes.evict(second)).toBeUndefined();
  });

  it('patches a pod without losing what it had, and only the pod that was meant', async () => {
    const { kubernetes, node } = await subject();
    const find = async () => (await kubernetes.podsIn(namespace)).find(({ name }) => name === 'contract-patched');
    await kubernetes.apply(podOn(node, 'contract-patched', { kept: '1', dropped: '2' }));
    const pod = required(await find());

    await expect(kubernetes.patchPod({ ...pod, uid: 'another' }, { labels: { kept: null } })).rejects.toThrow();
    await kubernetes.patchPod(pod, { labels: { dropped: null }, annotations: { note: 'a' } });
    expect((await find())?.labels).toEqual({ kept: '1' });
    expect((await find())?.annotations.note).toBe('a');

    await kubernetes.deletePod(pod, 0);
    expect(await find()).toBeUndefined();
    expect(await kubernetes.deployments([{ namespace, name: 'contract' }])).toEqual([]);
  });

  it('names the volume behind a claim as a Node does', async () => {
    const { kubernetes } = await subject();
    const common = { accessModes: ['ReadWriteOnce'], storageClassName: '' };
    const size = { storage: '1Gi' };
    const csi = { driver: 'ebs.csi.aws.com', volumeHandle: 'vol-0123' };
    const metadata = { name: 'contract' };
    const volume = { ...common, capacity: size, csi };
    const claim = { ...common, resources: { requests: size }, volumeName: 'contract' };
    await kubernetes.apply({ apiVersion: 'v1', kind: 'PersistentVolume', metadata, spec: volume });
    await kubernetes.apply({
      apiVersion: 'v1',
      kind: 'PersistentVolumeClaim',
      metadata: { ...metadata, namespace },
      spec: claim,
    });
    expect(await kubernetes.volumesOf([{ namespace, name: 'contract' }])).toEqual([
      'kubernetes.io/csi/ebs.csi.aws.com^vol-0123',
    ]);
  });

  it('keeps a decision on a signing request, and deletes only the request that was meant', async () => {
    const { kubernetes } = await subject();
    const find = async () => (await kubernetes.signingRequests()).find(({ name }) => name === 'contract');
    const pem = await signedRequest('contract');
    const spec = { request: btoa(pem), signerName: 'muster.test/contract', usages: ['client auth'] };
    const kind = 'CertificateSigningRequest';
    await kubernetes.apply({ apiVersion: 'certificates.k8s.io/v1', kind, metadata: { name: 'contract' }, spec });
    const request = required(await find());
    expect(request).toMatchObject({ pem, signer: spec.signerName, usages: spec.usages, isDecided: false });

    await kubernetes.decide(request, 'Approved', 'by the contract');
    await kubernetes.decide(request, 'Approved', 'by the contract');
    await expect(kubernetes.decide(request, 'Denied', 'on second thoughts')).rejects.toThrow();
    await kubernetes.deleteSigningRequest({ ...request, uid: 'another' });
    expect(await find()).toMatchObject({ isDecided: true });
    await kubernetes.deleteSigningRequest(request);
    await kubernetes.deleteSigningRequest(request);
    expect(await find()).toBeUndefined();
  });

  it('keeps the UID of a Secret that is overwritten, and collects the Secrets that it owns', async () => {
    const { kubernetes, eventually } = await subject();
    const labels = { 'muster/contract': 'yes' };
    const owner = { namespace, name: 'contract-owner', type: 'Opaque', labels, data: { a: Buffer.from('1') } };
    const uid = await kubernetes.writeSecret(owner);
    expect(await kubernetes.writeSecret({ ...owner, data: { a: Buffer.from('2') } })).toBe(uid);
    expect(String((await kubernetes.readSecret(owner))?.data.a)).toBe('2');
    const owned = { ...owner, name: 'contract-owned', labels: {}, owner: { name: owner.name, uid } };
    await kubernetes.writeSecret(owned);
    expect(await kubernetes.secretsLabelled(namespace, 'muster/contract')).toEqual([
      { namespace, name: owner.name, labels },
    ]);

    await kubernetes.deleteSecret(owner);
    await kubernetes.deleteSecret(owner);
    await eventually(async () => expect(await kubernetes.readSecret(owned)).toBeUndefined());
  });

  it('names every Secret, page by page, and rewrites one without changing it', async () => {
    const { kubernetes } = await subject();
    const data = { a: Buffer.from('1') };
    const secrets = [...'abcde'].map((each) => ({ namespace, name: `contract-${each}` }));
    for (const each of secrets) await kubernetes.writeSecret({ ...each, type: 'Opaque', labels: {}, data });
    let page = await kubernetes.secretNames();
    const names = [...page.names];
    while (page.next) {
      page = await kubernetes.secretNames(page.next);
      names.push(...page.names);
    }
    expect(names.filter(({ name }) => /^contract-.$/.test(name))).toEqual(secrets);

    for (const each of secrets) {
      await kubernetes.rewriteSecret(each);
      expect((await kubernetes.readSecret(each))?.data).toEqual(data);
      await kubernetes.deleteSecret(each);
      await kubernetes.rewriteSecret(each);
      expect(await kubernetes.readSecret(each)).toBeUndefined();
    }
  });

  it('has a legacy token signed again, and lists it with the id of its key, and no other Secret', async () => {
    const { kubernetes, eventually } = await subject();
    const [token, other] = [
      { namespace, name: 'contract-token' },
      { namespace, name: 'contract-other' },
    ];
    const type = 'kubernetes.io/service-account-token';
    const metadata = { ...token, annotations: { 'kubernetes.io/service-account.name': 'default' } };
    await kubernetes.apply({ apiVersion: 'v1', kind: 'Secret', metadata, type, data: { token: btoa('dead') } });
    await kubernetes.reissueToken(token);
    await kubernetes.writeSecret({ ...other, type: 'Opaque', labels: {}, data: { token: Buffer.from('1') } });
    const listed = async () => (await kubernetes.legacyTokens()).filter(({ name }) => name.startsWith('contract-'));
    await eventually(async () => expect(await listed()).toEqual([{ ...token, keyId: expect.any(String) }]));
    for (const each of [token, other]) await kubernetes.deleteSecret(each);
  });

  it('selects Nodes by name, or by a label that has none of some values or is missing', async () => {
    const { kubernetes, node } = await subject();
    const selected = async (selector: string) => (await kubernetes.nodes(selector)).map(({ name }) => name);
    const named = await kubernetes.nodesNamed([node, 'missing']);
    const labelled = required(named[0]);
    expect(named.map(({ name }) => name)).toEqual([node]);
    expect(await selected('muster/contract notin (a,b)')).toContain(node);
    await kubernetes.patchNode(labelled, { labels: { 'muster/contract': 'b' } });
    expect(await selected('muster/contract notin (a,b)')).not.toContain(node);
    await kubernetes.patchNode(labelled, { labels: { 'muster/contract': null } });
  });

  it('shows a watcher a change that follows its start at once', async () => {
    const { kubernetes, node, eventually } = await subject();
    const watched = required((await kubernetes.nodes()).find(({ name }) => name === node));
    const seen: (string | undefined)[] = [];
    const watch = await kubernetes.watch('nodes', ({ annotations }) => seen.push(annotations['muster/contract']));
    await kubernetes.patchNode(watched, { annotations: { 'muster/contract': 'watched' } });
    await eventually(async () => expect(seen).toContain('watched')).finally(watch.close);
    expect(watch.isOpen()).toBe(false);
  });

  it('shows a watcher which pod was made and then removed', async () => {
    const { kubernetes, node, eventually } = await subject();
    const seen: string[] = [];
    const watch = await kubernetes.watch('pods', (pod, isDeleted) => seen.push(`${pod.uid} ${pod.node} ${isDeleted}`));
    await kubernetes.apply(podOn(node, 'contract-watched', { watched: 'yes' }));
    const pod = required((await kubernetes.podsIn(namespace)).find(({ name }) => name === 'contract-watched'));
    await kubernetes.deletePod(pod, 0);
    await eventually(async () => expect(seen).toContain(`${pod.uid} ${node} true`)).finally(watch.close);
    expect(seen.find((line) => line.startsWith(`${pod.uid} `))).toBe(`${pod.uid} ${node} false`);
  });
}

function required<T>(value: T | undefined): T {
  if (value === undefined) throw new Error('an object that was just made is not listed');
  return value;
}

function podOn(nodeName: string, name: string, labels: object = { app: 'contract' }): Manifest {
  const containers = [{ name: 'sleep', image: 'lab.local/busybox:1', command: ['sleep', '3600'] }];
  const metadata = { namespace, name, labels };
  return { apiVersion: 'v1', kind: 'Pod', metadata, spec: { nodeName, containers, terminationGracePeriodSeconds: 5 } };
}

const BUDGET: Manifest = {
  apiVersion: 'policy/v1',
  kind: 'PodDisruptionBudget',
  metadata: { namespace, name: 'contract' },
  spec: { minAvailable: 1, selector: { matchLabels: { app: 'contract' } } },
};
