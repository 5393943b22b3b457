/** What drains rely on in Kubernetes, beside evictions. No kubelet takes part: each test has a Node of its own. */
import { expect, it } from 'vitest';
import type { Kubernetes, Manifest, Node, Pod } from '../../../shared/clients/kubernetes/types.ts';
import type { KubernetesUnderTest } from './kubernetes.ts';

const namespace = 'default';
const finalizers = ['muster.test/contract'];
const containers = [{ name: 'sleep', image: 'lab.local/busybox:1' }];

type Subject = Omit<KubernetesUnderTest, 'node'>;

/** Declares the tests. They leave a suspended Job and its budget, and a webhook configuration without webhooks. */
export function disruptionContract(subject: () => Subject | Promise<Subject>): void {
  it('keeps a deleted Node and a deleted pod for their finalizers, and says so', async () => {
    const { kubernetes, eventually } = await subject();
    const name = 'contract-kept';
    const { node, pods } = await aNode(kubernetes, name, { finalizers });
    await kubernetes.apply(podOn(name, name, {}, { finalizers }));
    expect([await node(), await pods()]).toMatchObject([{ isDeleting: false }, [{ awaitsFinalizers: false }]]);

    await kubernetes.deletePod((await pods())[0], 30_000);
    expect(await pods()).toMatchObject([{ isTerminating: true, awaitsFinalizers: false }]);
    await kubernetes.deletePod((await pods())[0], 0);
    await kubernetes.deleteNode(await node());
    expect([await node(), await pods()]).toMatchObject([
      { isDeleting: true, finalizers },
      [{ awaitsFinalizers: true }],
    ]);

    await kubernetes.apply(podOn(name, name, {}, { finalizers: [] }));
    await aNode(kubernetes, name, { finalizers: [] });
    await eventually(async () => expect([await node(), await pods()]).toEqual([undefined, []]));
  });

  it('deletes the pods that do not tolerate a NoExecute taint forever', async () => {
    const { kubernetes, eventually } = await subject();
    const name = 'contract-tainted';
    const taint = { key: 'only', value: 'batch', effect: 'NoExecute' };
    const { node, pods } = await aNode(kubernetes, name);
    const tolerations = { none: [], other: [{ ...taint, value: 'web' }], brief: [{ ...taint, tolerationSeconds: 1 }] };
    for (const [each, own] of Object.entries({ ...tolerations, stays: [taint] }))
      await kubernetes.apply(podOn(name, `${name}-${each}`, { tolerations: own }));

    await eventually(async () => {
      const read = await node();
      await kubernetes.patchNode(read, { taints: [...read.taints, taint] });
    });
    const running = async () => (await pods()).flatMap((pod) => (pod.isTerminating ? [] : pod.name));
    await eventually(async () => expect(await running()).toEqual([`${name}-stays`]));
    for (const pod of await pods()) await kubernetes.deletePod(pod, 0);
    await kubernetes.deleteNode(await node());
  });

  it('refuses a cordon, and no eviction, while a webhook on changes to Nodes is dead', async () => {
    const { kubernetes, eventually } = await subject();
    const name = 'contract-refused';
    const { node, pods } = await aNode(kubernetes, name, { labels: { contract: name } });
    await kubernetes.apply(podOn(name, name));
    const webhook = {
      name: 'dead.muster.test',
      clientConfig: { service: { namespace, name: 'nothing' } },
      rules: [{ apiGroups: [''], apiVersions: ['v1'], operations: ['UPDATE'], resources: ['nodes'] }],
      objectSelector: { matchLabels: { contract: name } },
      admissionReviewVersions: ['v1'],
      sideEffects: 'None',
    };
    const apiVersion = 'admissionregistration.k8s.io/v1';
    const configure = (webhooks: object[]) =>
      kubernetes.apply({ apiVersion, kind: 'ValidatingWebhookConfiguration', metadata: { name }, webhooks });

    await configure([webhook]);
    await eventually(async () => {
      await expect(kubernetes.patchNode(await node(), { isCordoned: true })).rejects.toThrow(webhook.name);
    });
    expect(await kubernetes.evict((await pods())[0])).toBeUndefined();
    await configure([]);
    for (const pod of await pods()) await kubernetes.deletePod(pod, 0);
    await kubernetes.deleteNode(await node());
  });

  it("gives a budget on a Job's pods an error, where it needs their scale", async () => {
    const { kubernetes, eventually } = await subject();
    const name = 'contract-job';
    const { node, pods } = await aNode(kubernetes, name);
    const [metadata, labels] = [{ namespace, name }, { app: name }];
    const template = { metadata: { labels }, spec: { nodeName: name, containers, restartPolicy: 'Never' } };
    const run = (suspend: boolean) =>
      kubernetes.apply({ apiVersion: 'batch/v1', kind: 'Job', metadata, spec: { template, suspend } });
    await run(false);
    const spec = { maxUnavailable: 1, selector: { matchLabels: labels } };
    await kubernetes.apply({ apiVersion: 'policy/v1', kind: 'PodDisruptionBudget', metadata, spec });

    await eventually(async () =>
      expect((await kubernetes.budgets()).find((each) => each.name === name)).toMatchObject({
        allowed: 0,
        error: 'jobs.batch does not implement the scale subresource',
      }),
    );
    await run(true);
    for (const pod of await pods()) await kubernetes.deletePod(pod, 0);
    await kubernetes.deleteNode(await node());
  });
}

async function aNode(kubernetes: Kubernetes, name: string, metadata = {}) {
  await kubernetes.apply({ apiVersion: 'v1', kind: 'Node', metadata: { name, ...metadata } });
  return {
    node: async () => (await kubernetes.nodes()).find((each) => each.name === name) as Node,
    pods: () => kubernetes.podsOn([name]) as Promise<[Pod, ...Pod[]]>,
  };
}

function podOn(nodeName: string, name: string, spec = {}, metadata = {}): Manifest {
  return {
    apiVersion: 'v1',
    kind: 'Pod',
    metadata: { namespace, name, ...metadata },
    spec: { nodeName, containers, ...spec },
  };
}
