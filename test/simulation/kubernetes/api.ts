import { toBudget, toNode, toPod, toSigningRequest } from '../../../shared/clients/kubernetes/convert.ts';
import type { Kubernetes, Manifest } from '../../../shared/clients/kubernetes/types.ts';
import { LEGACY_TOKEN, putLegacyToken, rotationCalls } from '../credentials/secrets.ts';
import { admissionCalls } from './admission.ts';
import { endpointsOf } from './controllers.ts';
import { deletePod, evict, statusOf } from './eviction.ts';
import { amend } from './kubeadm.ts';
import { apiError, keyOf, type Objects, type Store } from './store.ts';
import { volumeBehind } from './volumes.ts';
import { watchStore } from './watch.ts';

export const KUBERNETES_WRITES = [
  'patchNode',
  'deleteNode',
  'recordEvent',
  'patchPod',
  'evict',
  'deletePod',
  'decide',
  'deleteSigningRequest',
  'writeSecret',
  'deleteSecret',
  'rewriteSecret',
  'reissueToken',
  'apply',
  'amend',
  'setMatchConditions',
  'writePolicy',
  'deletePolicy',
] as const;

/** `reach` finds the store behind an address, or throws as the connection would. */
export function memoryKubernetes(reach: () => Store): Kubernetes {
  return {
    isReady: async () => reach() !== undefined,
    deprecatedApis: async () => reach().deprecatedApis,

    nodes: async (selector) =>
      reach()
        .nodes.list()
        .filter(({ labels }) => !selector || isSelected(labels, selector)),
    nodesNamed: async (names) => names.flatMap((name) => reach().nodes.get(name) ?? []),
    async patchNode(meant, patch) {
      const { nodes, admitNodeUpdate } = reach();
      const node = required(nodes, meant);
      const denial = admitNodeUpdate(node);
      if (denial) throw denial;
      if (patch.taints && node.resourceVersion !== meant.resourceVersion) throw apiError(409, 'the Node has changed');
      nodes.put({
        ...node,
        labels: patched(node.labels, patch.labels),
        annotations: patched(node.annotations, patch.annotations),
        taints: patch.taints ?? node.taints,
        isCordoned: patch.isCordoned ?? node.isCordoned,
      });
    },
    async deleteNode(meant) {
      const { nodes } = reach();
      const node = same(nodes, meant);
      if (node?.finalizers?.length) nodes.put({ ...node, isDeleting: true });
      else if (node) nodes.remove(node);
    },

    async recordEvent({ name }, event) {
      const { events } = reach();
      const isSame = (each) => each.node === name && each.reason === event.reason && each.message === event.message;
      if (!events.some(isSame)) events.push({ ...event, node: name });
    },

    podsOn: async (names) => [...new Set(names)].flatMap(reach().pods.on),
    podsIn: async (namespace) =>
      reach()
        .pods.list()
        .filter((pod) => pod.namespace === namespace),
    async patchPod(meant, patch) {
      const { pods } = reach();
      const pod = required(pods, meant);
      const labels = patched(pod.labels, patch.labels);
      const hash = labels['pod-template-hash'];
      const replicaSet = hash && `${labels.app}-${hash}`;
      pods.put({ ...pod, labels, replicaSet, annotations: patched(pod.annotations, patch.annotations) });
    },
    async deployments(names) {
      const { deployments } = reach();
      return names.flatMap((name) => deployments.get(keyOf(name)) ?? []);
    },
    readyEndpoints: async (namespace) => endpointsOf(reach(), namespace),
    volumesOf: async (claims) => claims.map((claim) => volumeBehind(reach(), claim)),
    async budgets() {
      const store = reach();
      return store.budgets.list().map((budget) => statusOf(store, budget));
    },
    async evict(meant) {
      const store = reach();
      const pod = same(store.pods, meant);
      return pod && evict(store, pod);
    },
    async deletePod(meant, gracePeriod) {
      const store = reach();
      const pod = same(store.pods, meant);
      if (pod) deletePod(store, pod, gracePeriod);
    },

    signingRequests: async () => reach().requests.list(),
    async decide(meant, decision) {
      const { requests } = reach();
      const request = required(requests, meant);
      if (request.decision && request.decision !== decision) throw apiError(422, 'a decision cannot be changed');
      requests.put({ ...request, isDecided: true, decision });
    },
    deleteSigningRequest: async (request) => removeSame(reach().requests, request),

    secretsLabelled: async (wanted, selector) =>
      reach()
        .secrets.list()
        .filter(({ namespace, labels }) => namespace === wanted && isSelected(labels, selector))
        .map(({ namespace, name, labels }) => ({ namespace, name, labels })),
    readSecret: async (name) => reach().secrets.get(keyOf(name)),
    async writeSecret(secret) {
      const store = reach();
      const uid = store.secrets.get(keyOf(secret))?.uid ?? store.newUid();
      store.secrets.put({ ...secret, uid });
      collectGarbage(store);
      return uid;
    },
    async deleteSecret(name) {
      const store = reach();
      const secret = store.secrets.get(keyOf(name));
      if (secret) store.secrets.remove(secret);
      collectGarbage(store);
    },

    ...admissionCalls(reach),
    ...rotationCalls(reach),

    read: async (wanted) => wanted.map(({ kind, metadata }) => reach().manifests.get(`${kind} ${metadata.name}`)),
    apply: async (manifest) => apply(reach(), manifest),
    amend: async (patch) => amend(reach(), patch),
    watch: async (resource, onChange) => watchStore(reach, resource, onChange),
  };
}

function isSelected(labels: Readonly<Record<string, string>>, selector: string): boolean {
  const [, excluded, values] = /^(\S+) notin \((.*)\)$/.exec(selector) ?? [];
  if (excluded) return !values.split(',').includes(labels[excluded]);
  const terms = selector.split(',').map((term) => term.split('='));
  return terms.every(([key = '', value]) => key in labels && (value ?? labels[key]) === labels[key]);
}

function patched(
  values: Readonly<Record<string, string>>,
  patch: Readonly<Record<string, string | null>> = {},
): Record<string, string> {
  return Object.fromEntries(
    Object.entries({ ...values, ...patch }).filter((entry): entry is [string, string] => entry[1] !== null),
  );
}

interface Identified {
  readonly namespace?: string;
  readonly name: string;
  readonly uid: string;
}

function same<T extends Identified>(objects: Objects<T>, meant: Identified): T | undefined {
  const found = objects.get(keyOf(meant));
  return found?.uid === meant.uid ? found : undefined;
}

function required<T extends Identified>(objects: Objects<T>, meant: Identified): T {
  const found = same(objects, meant);
  if (!found) throw apiError(objects.get(keyOf(meant)) ? 409 : 404, `${meant.name} is gone`);
  return found;
}

function removeSame<T extends Identified>(objects: Objects<T>, meant: Identified): void {
  const found = same(objects, meant);
  if (found) objects.remove(found);
}

function collectGarbage({ secrets }: Store): void {
  for (const secret of secrets.list()) {
    const { namespace, owner } = secret;
    if (owner && !same(secrets, { namespace, ...owner })) secrets.remove(secret);
  }
}

function apply(store: Store, manifest: Manifest): void {
  const { kind, metadata } = manifest;
  const object = { ...manifest, metadata: { ...metadata, uid: store.newUid() } } as never;
  const key = keyOf(metadata);
  const { finalizers } = metadata as { finalizers?: string[] };
  if (kind === 'Node') {
    const node = { ...(store.nodes.get(key) ?? toNode(object)), finalizers };
    store.nodes[node.isDeleting && !finalizers?.length ? 'remove' : 'put'](node);
  } else if (kind === 'Pod') {
    const pod = { ...(store.pods.get(key) ?? toPod(object)), finalizers };
    store.pods[pod.awaitsFinalizers && !finalizers?.length ? 'remove' : 'put'](pod);
  } else if (kind === 'Job') runJob(store, manifest);
  else if (manifest.type === LEGACY_TOKEN) putLegacyToken(store, { namespace: '', ...metadata });
  else if (kind === 'ValidatingWebhookConfiguration') guardNodes(store, manifest);
  else if (kind === 'CertificateSigningRequest')
    store.requests.put(store.requests.get(key) ?? toSigningRequest(object));
  else if (kind === 'PodDisruptionBudget') {
    const { minAvailable } = manifest.spec as { minAvailable?: number };
    store.budgets.put({ ...toBudget(object), minAvailable: minAvailable ?? 0, needsScale: minAvailable === undefined });
  } else store.manifests.set(`${kind} ${metadata.name}`, manifest);
}

function runJob(store: Store, { metadata, spec }: Manifest): void {
  const { template, suspend } = spec as { template: Manifest; suspend?: boolean };
  const pod = toPod({ ...template, metadata: { ...template.metadata, ...metadata, uid: store.newUid() } });
  store.pods[suspend ? 'remove' : 'put']({ ...pod, isOfJob: true });
}

/** No webhook has a backend here. */
function guardNodes(store: Store, manifest: Manifest): void {
  const webhooks = manifest.webhooks as { name: string; rules: { resources: string[] }[] }[];
  const dead = webhooks.find(({ rules }) => rules.some(({ resources }) => resources.includes('nodes')));
  store.admitNodeUpdate = () => dead && apiError(500, `failed calling webhook "${dead.name}"`);
  store.manifests.set(`${manifest.kind} ${manifest.metadata.name}`, manifest);
}
