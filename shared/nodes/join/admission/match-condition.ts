/**
 * The requests without which a node cannot get its network, as a match condition that leaves them out of an admission
 * webhook or policy. Each is made by Muster or a part of Kubernetes, and none on behalf of a user's workload.
 */
import type { Spec } from '../../../spec/spec.ts';

const USER = 'request.userInfo.username';
const NAME = 'request.?name.orValue("")';
const NAMESPACE = '(has(request.namespace) ? request.namespace : "")';
const RESOURCE = 'request.resource.resource';
const SUBRESOURCE = 'request.?subResource.orValue("")';
const GROUP = 'request.resource.?group.orValue("")';
const SCHEDULER = 'system:kube-scheduler';
const KUBEADM = ['kubernetes-admin', 'kubernetes-super-admin'];
/** Where Cilium, Calico, Flannel and the VPC CNI install themselves. Anywhere else, a DaemonSet may be a tenant's. */
const NETWORK_NAMESPACES = ['kube-system', 'calico-system', 'kube-flannel'];

const systemAccount = (name: string): string => `system:serviceaccount:kube-system:${name}`;
const isIn = (value: string, list: readonly string[]): string => `${value} in ${JSON.stringify(list)}`;
const isUser = (...users: string[]): string => isIn(USER, users);
const isInGroup = (group: string): string => `"${group}" in request.userInfo.groups`;
const isResource = (resource: string): string => `${RESOURCE} == "${resource}"`;
const all = (...terms: string[]): string => terms.join(' && ');
const any = (...terms: string[]): string => `(${terms.join(' || ')})`;
const startsWithAny = (value: string, prefixes: readonly string[]): string =>
  `${JSON.stringify(prefixes)}.exists(prefix, ${value}.startsWith(prefix))`;

/** `withoutPods` are the nodes whose kube-proxy and network pods are exempted too. */
export function exemptingExpression(spec: Spec, nodes: readonly string[], withoutPods: readonly string[]): string {
  // A chart names its service accounts and DaemonSets after itself.
  const network = spec.network ? [spec.network.chart] : [];
  const isNetwork = spec.network ? startsWithAny(USER, network.map(systemAccount)) : isUserNetwork(nodes);
  return `!${any(
    // The `kubernetes` Service's endpoints, the built-in roles, and the controllers' own credentials.
    isUser('system:apiserver', 'system:kube-controller-manager'),
    // Admission still applies to a drain's evictions and deletions.
    all(isUser('muster:join', 'muster:control-plane'), `!(${isResource('pods')})`),
    isUser(...nodes.map((node) => `system:node:${node}`)),
    all(
      isResource('certificatesigningrequests'),
      any(isInGroup('system:bootstrappers'), isUser(systemAccount('certificate-controller'))),
    ),
    // Without heartbeats, the node of a webhook's backend would turn NotReady, and the backend leave its Service.
    all(isResource('leases'), any(isInGroup('system:nodes'), isUser(SCHEDULER), isNetwork)),
    all(any(isUser(systemAccount('node-controller'), ...KUBEADM), isNetwork), `${NAMESPACE} == ""`, isIn(NAME, nodes)),
    all(isUser(...KUBEADM), isResource('clusterrolebindings'), `${NAME} == "kubeadm:cluster-admins"`),
    // Calico's agent makes a token for its plugin, and claims a block of addresses.
    ...(spec.network ? [] : [all(isNetwork, any(`${SUBRESOURCE} == "token"`, `${GROUP} == "crd.projectcalico.org"`))]),
    ...(withoutPods.length > 0 ? [isNamedPodFor(withoutPods, ['kube-proxy', ...network])] : []),
    ...(withoutPods.length > 0 && !spec.network ? [isUserNetworkPodFor(withoutPods)] : []),
  )}`;
}

/** With `network: none` the names are unknown, but a pod's token names its node. Cilium's operator runs anywhere. */
function isUserNetwork(nodes: readonly string[]): string {
  const accounts = NETWORK_NAMESPACES.map((namespace) => `system:serviceaccount:${namespace}:`);
  const node = 'request.userInfo.?extra[?"authentication.kubernetes.io/node-name"][?0].orValue("")';
  return any(all(startsWithAny(USER, accounts), isIn(node, nodes)), isUser(systemAccount('cilium-operator')));
}

function isNamedPodFor(nodes: readonly string[], daemonSets: readonly string[]): string {
  const prefixes = daemonSets.map((name) => `${name}-`);
  const [pod, binding] = [startsWithAny('object.metadata.generateName', prefixes), startsWithAny(NAME, prefixes)];
  return isPodFor(nodes, ['kube-system'], { pod: [pod], binding: [binding] });
}

/** A binding has no pod spec to check, but its pod has already passed admission. */
function isUserNetworkPodFor(nodes: readonly string[]): string {
  const pod = [
    'object.spec.?hostNetwork.orValue(false)',
    'object.spec.?priorityClassName.orValue("") == "system-node-critical"',
  ];
  return isPodFor(nodes, NETWORK_NAMESPACES, { pod, binding: [] });
}

/** The creation of a DaemonSet's pod for one of the nodes, or a pod's binding to it, each on further conditions. */
function isPodFor(
  nodes: readonly string[],
  namespaces: readonly string[],
  { pod, binding }: Record<'pod' | 'binding', readonly string[]>,
): string {
  const terms = 'object.spec.affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution.nodeSelectorTerms';
  const targetNode = `${terms}[0].matchFields[0].values[0]`;
  const isCreation = all(isUser(systemAccount('daemon-set-controller')), ...pod, isIn(targetNode, nodes));
  const isBinding = all(isUser(SCHEDULER), ...binding, isIn('object.target.name', nodes));
  return all(
    isResource('pods'),
    'request.operation == "CREATE"',
    isIn(NAMESPACE, namespaces),
    any(isCreation, isBinding),
  );
}
