/** Objects of the sizes that real clusters hold: a pod of about 10 KB as it is served, and a Node that lists 50 images. */
import { createHash } from 'node:crypto';

export const PODS_A_NODE = 30;
const IMAGES = 50;
const REGISTRY = '123456789012.dkr.ecr.us-east-1.amazonaws.com';
const TIME = '2026-01-01T00:00:00Z';
const TEMPLATE_HASH = '7c9d8b6f54';
const TOKEN_FOLDER = '/var/run/secrets/kubernetes.io/serviceaccount';
const SETTINGS = 'DATABASE CACHE QUEUE SEARCH BILLING TRACING IDENTITY CATALOG SHIPPING MAIL FLAGS MEDIA PRICING'.split(
  ' ',
);

const digest = (text) => createHash('sha256').update(text).digest('hex');
const uidOf = (text) => digest(text).replace(/^(.{8})(.{4})(.{4})(.{4})(.{12}).*/, '$1-$2-$3-$4-$5');
const addressOf = (first, number) => [first, (number >> 16) & 255, (number >> 8) & 255, number & 255].join('.');

/** A Deployment's template: an application and its proxy. It asks for so little that 110 fit a light lab's node. */
export function podTemplate(labels = { app: 'bench' }, spec = {}) {
  const probe = (path) => ({ httpGet: { path, port: 'http', scheme: 'HTTP' }, periodSeconds: 10, timeoutSeconds: 1 });
  const resources = { requests: { cpu: '5m', memory: '16Mi' }, limits: { memory: '256Mi' } };
  const application = {
    name: 'application',
    image: `${REGISTRY}/shop/application:1.42.7`,
    ports: [{ name: 'http', containerPort: 8080, protocol: 'TCP' }],
    env: SETTINGS.flatMap((name) => [
      { name: `${name}_URL`, value: `https://${name.toLowerCase()}.platform.svc.cluster.local:8443` },
      { name: `${name}_TIMEOUT`, value: '30s' },
    ]),
    resources,
    readinessProbe: probe('/readyz'),
    livenessProbe: probe('/livez'),
    securityContext: { allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: { drop: ['ALL'] } },
  };
  const proxy = { name: 'proxy', image: `${REGISTRY}/mesh/proxy:1.31.2`, args: ['--log-level=warn'], resources };
  return {
    metadata: {
      labels: { 'app.kubernetes.io/managed-by': 'Helm', 'app.kubernetes.io/version': '1.42.7', ...labels },
      annotations: { 'checksum/config': digest('config'), 'prometheus.io/scrape': 'true' },
    },
    spec: { containers: [application, proxy], ...spec },
  };
}

/** The part of a Node's status that makes it large. A kubelet lists at most 50 images. */
export function nodeImages() {
  const images = Array.from({ length: IMAGES }, (_, index) => {
    const repository = `${REGISTRY}/team-${index % 7}/service-${index}`;
    const names = [`${repository}@sha256:${digest(repository)}`, `${repository}:1.${index}.0`];
    return { names, sizeBytes: 900_000_000 - index * 17_000_003 };
  });
  return { images };
}

/** A Ready pod of a Deployment, as the API serves it. `number` makes its version and address. */
export function servedPod(name, number, { namespace = 'default', nodeName = 'node', labels = { app: 'bench' } } = {}) {
  const template = podTemplate({ ...labels, 'pod-template-hash': TEMPLATE_HASH });
  const owner = `bench-${TEMPLATE_HASH}`;
  const reference = { apiVersion: 'apps/v1', kind: 'ReplicaSet', name: owner, uid: uidOf(`${namespace}/${owner}`) };
  const metadata = {
    generateName: `${owner}-`,
    ...template.metadata,
    ownerReferences: [{ ...reference, controller: true, blockOwnerDeletion: true }],
  };
  const containers = template.spec.containers.map((container) => ({
    ...container,
    terminationMessagePath: '/dev/termination-log',
    terminationMessagePolicy: 'File',
    imagePullPolicy: 'IfNotPresent',
  }));
  const spec = {
    containers,
    restartPolicy: 'Always',
    terminationGracePeriodSeconds: 30,
    dnsPolicy: 'ClusterFirst',
    securityContext: {},
    schedulerName: 'default-scheduler',
    enableServiceLinks: true,
  };
  const status = podStatus(name, number, containers);
  return {
    apiVersion: 'v1',
    kind: 'Pod',
    metadata: {
      ...identity(name, number, namespace),
      namespace,
      ...metadata,
      managedFields: [manager('kube-controller-manager', { metadata, spec }), manager('kubelet', { status }, 'status')],
    },
    spec: { ...admitted(spec), nodeName },
    status,
  };
}

/** A Ready worker, as the API serves it. `number` makes its version and addresses. */
export function servedNode(name, number, { labels = {}, annotations = {}, spec = {}, version = '1.34.3' } = {}) {
  const metadata = {
    labels: { 'kubernetes.io/hostname': name, 'kubernetes.io/os': 'linux', 'kubernetes.io/arch': 'amd64', ...labels },
    annotations: { 'volumes.kubernetes.io/controller-managed-attach-detach': 'true', ...annotations },
  };
  const podCIDR = `${addressOf(100, (96 << 16) + (number << 8))}/24`;
  const wholeSpec = { podCIDR, podCIDRs: [podCIDR], providerID: `aws:///us-east-1a/${name}`, ...spec };
  const status = nodeStatus(name, number, version);
  return {
    apiVersion: 'v1',
    kind: 'Node',
    metadata: {
      ...identity(name, number),
      ...metadata,
      managedFields: [manager('kubelet', { metadata, spec: wholeSpec }), manager('kubelet', { status }, 'status')],
    },
    spec: wholeSpec,
    status,
  };
}

function identity(name, number, namespace = '') {
  return { name, uid: uidOf(`${namespace}/${name}`), resourceVersion: String(1000 + number), creationTimestamp: TIME };
}

/** What admission adds, which no manager owns. */
function admitted(spec) {
  const name = 'kube-api-access-x7k2p';
  const sources = [
    { serviceAccountToken: { expirationSeconds: 3607, path: 'token' } },
    { configMap: { name: 'kube-root-ca.crt', items: [{ key: 'ca.crt', path: 'ca.crt' }] } },
    {
      downwardAPI: { items: [{ path: 'namespace', fieldRef: { apiVersion: 'v1', fieldPath: 'metadata.namespace' } }] },
    },
  ];
  const volumeMounts = [{ name, readOnly: true, mountPath: TOKEN_FOLDER }];
  const toleration = { operator: 'Exists', effect: 'NoExecute', tolerationSeconds: 300 };
  return {
    ...spec,
    containers: spec.containers.map((container) => ({ ...container, volumeMounts })),
    volumes: [{ name, projected: { sources, defaultMode: 420 } }],
    serviceAccountName: 'default',
    tolerations: ['not-ready', 'unreachable'].map((state) => ({ key: `node.kubernetes.io/${state}`, ...toleration })),
    priority: 0,
    preemptionPolicy: 'PreemptLowerPriority',
  };
}

function podStatus(pod, number, containers) {
  const types = ['PodReadyToStartContainers', 'Initialized', 'Ready', 'ContainersReady', 'PodScheduled'];
  const [hostIP, podIP] = [addressOf(10, Math.floor(number / PODS_A_NODE)), addressOf(100, (96 << 16) + number)];
  return {
    phase: 'Running',
    conditions: types.map((type) => ({ type, status: 'True', lastProbeTime: null, lastTransitionTime: TIME })),
    hostIP,
    podIP,
    podIPs: [{ ip: podIP }],
    startTime: TIME,
    containerStatuses: containers.map(({ name, image }) => ({
      name,
      state: { running: { startedAt: TIME } },
      lastState: {},
      ready: true,
      restartCount: 0,
      image,
      imageID: `${image.split(':')[0]}@sha256:${digest(image)}`,
      containerID: `containerd://${digest(pod + name)}`,
      started: true,
    })),
    qosClass: 'Burstable',
  };
}

function nodeStatus(name, number, version) {
  const resources = { cpu: '8', memory: '32Gi', 'ephemeral-storage': '100Gi', 'hugepages-2Mi': '0', pods: '110' };
  const conditions = [
    ['MemoryPressure', 'False', 'KubeletHasSufficientMemory', 'kubelet has sufficient memory available'],
    ['DiskPressure', 'False', 'KubeletHasNoDiskPressure', 'kubelet has no disk pressure'],
    ['PIDPressure', 'False', 'KubeletHasSufficientPID', 'kubelet has sufficient PID available'],
    ['Ready', 'True', 'KubeletReady', 'kubelet is posting ready status'],
  ];
  const times = { lastHeartbeatTime: TIME, lastTransitionTime: TIME };
  return {
    capacity: resources,
    allocatable: resources,
    conditions: conditions.map(([type, status, reason, message]) => ({ type, status, ...times, reason, message })),
    addresses: [
      { type: 'InternalIP', address: addressOf(10, number) },
      { type: 'Hostname', address: name },
    ],
    daemonEndpoints: { kubeletEndpoint: { Port: 10250 } },
    nodeInfo: {
      machineID: digest(name).slice(0, 32),
      bootID: uidOf(`boot of ${name}`),
      kernelVersion: '6.8.0-1040-aws',
      osImage: 'Ubuntu 24.04.3 LTS',
      containerRuntimeVersion: 'containerd://2.1.4',
      kubeletVersion: `v${version}`,
      operatingSystem: 'linux',
      architecture: 'amd64',
    },
    ...nodeImages(),
  };
}

function manager(name, owned, subresource) {
  const entry = { manager: name, operation: 'Update', apiVersion: 'v1', time: TIME, fieldsType: 'FieldsV1' };
  return { ...entry, fieldsV1: fieldsOf(owned), ...(subresource && { subresource }) };
}

/** The lists whose items are owned one by one, and the key of each. Any other list is owned whole. */
const LIST_KEYS = {
  containers: 'name',
  env: 'name',
  ports: 'containerPort',
  conditions: 'type',
  ownerReferences: 'uid',
};

function fieldsOf(value, key) {
  if (Array.isArray(value)) {
    const entry = (item) => [`k:${JSON.stringify({ [key]: item[key] })}`, { '.': {}, ...fieldsOf(item) }];
    return key ? Object.fromEntries(value.map(entry)) : {};
  }
  if (value === null || typeof value !== 'object') return {};
  return Object.fromEntries(
    Object.entries(value).map(([name, each]) => [`f:${name}`, fieldsOf(each, LIST_KEYS[name])]),
  );
}
