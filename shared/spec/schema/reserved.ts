/** What a user may not set, because Muster relies on it or has a setting of its own for it. Each has its remedy. */
import { MAX_QUOTA, MIN_QUOTA, QUOTA_ARGUMENT } from '../defaults.ts';

export type Reserved = (name: string, value: unknown) => string | undefined;

function reserved(...entries: readonly (readonly [RegExp, string])[]): Reserved {
  return (name) => entries.find(([pattern]) => pattern.test(name))?.[1];
}

const IDENTITY = 'Muster matches a Node to its instance by this: remove it';
const OWN_CERTIFICATE = "Muster approves each kubelet's certificates, and the API server checks them: remove it";
const KUBEADM = 'kubeadm relies on its own value: remove it';
const FIXED = 'it is fixed at creation, and has a setting of its own: remove it';
const AUTHORITIES = "a cluster outlives its machines by Muster's keys and authorities: remove it";
const GATES = [/^(feature-gates|featureGates)$/, 'use the setting featureGates'] as const;
const ONE_LEADER = [/^leader-elect$/, 'two control-plane nodes run whenever one is replaced: remove it'] as const;

export const KUBELET_FIELDS = reserved(
  [/^(providerID|registerNode)$/, IDENTITY],
  [/^(serverTLSBootstrap|rotateCertificates|tlsCertFile|tlsPrivateKeyFile)$/, OWN_CERTIFICATE],
  [/^registerWithTaints$/, "use a group's taints or startupTaints"],
  [/^(apiVersion|kind|staticPodPath|containerRuntimeEndpoint|healthzPort|healthzBindAddress|\$.*|)$/, KUBEADM],
  GATES,
);

export const KUBELET_ARGUMENTS = reserved(
  [/^(provider-id|hostname-override|register-node)$/, IDENTITY],
  [/^(rotate-(server-)?certificates|tls-(cert|private-key)-file|cert-dir)$/, OWN_CERTIFICATE],
  [/^node-labels$/, "use a group's labels"],
  [/^register-with-taints$/, "use a group's taints or startupTaints"],
  [/^cgroup-driver$/, 'use kubelet.cgroupDriver, which containerd follows'],
  [/^(config|(bootstrap-)?kubeconfig|container-runtime-endpoint|pod-manifest-path|healthz-.*)$/, KUBEADM],
  GATES,
);

const apiServerNames = reserved(
  [/^(advertise-address|bind-address|secure-port)$/, 'the load balancer reaches each API server there: remove it'],
  [/^etcd-(servers.*|prefix|cafile|certfile|keyfile)$/, 'Muster backs up and restores its own etcd alone: remove it'],
  [/^(client-ca|tls-cert|tls-private-key|service-account-(signing-)?key)-file$/, AUTHORITIES],
  [/^encryption-provider-config$/, 'Secrets are encrypted with a key that is fixed at creation: remove it'],
  [/^(service-account-issuer|service-cluster-ip-range)$/, FIXED],
  [/^kubelet-certificate-authority$/, OWN_CERTIFICATE],
  [/^enable-bootstrap-token-auth$/, 'nodes join with bootstrap tokens: remove it'],
  [/^anonymous-auth$/, "kubeadm's health checks are anonymous: remove it"],
  [/^authorization-config$/, 'a node must stay confined by the Node and RBAC authorizers: use authorization-mode'],
  [/^audit-policy-file$/, 'use apiServer.auditPolicy'],
  [/^oidc-(?!signing-algs$)/, 'use apiServer.oidc'],
  GATES,
);

export const API_SERVER_ARGUMENTS: Reserved = (name, value) => {
  const items = String(value).split(',');
  const has = (item: string): boolean => items.includes(item);
  if (name === 'authorization-mode' && (!has('Node') || !has('RBAC') || has('AlwaysAllow'))) {
    return 'a bootstrap token must open nothing but its own join: keep Node and RBAC, without AlwaysAllow';
  }
  if (name === 'disable-admission-plugins' && has('NodeRestriction')) {
    return 'NodeRestriction keeps one node from becoming another: leave it on';
  }
  return apiServerNames(name, value);
};

export const CONTROLLER_MANAGER_ARGUMENTS = reserved(
  [/^(cluster-cidr|service-cluster-ip-range)$/, FIXED],
  [/^(cluster-signing-.*|root-ca|service-account-private-key)-file$/, AUTHORITIES],
  [/^controllers$/, 'joins and drains rely on the controllers that kubeadm runs: remove it'],
  [/^kubeconfig$/, KUBEADM],
  ONE_LEADER,
  GATES,
);

export const SCHEDULER_ARGUMENTS = reserved([/^kubeconfig$/, KUBEADM], ONE_LEADER, GATES);

export const ETCD_ARGUMENTS: Reserved = (name, value) =>
  name === QUOTA_ARGUMENT ? quotaError(value) : FIXED_ETCD_ARGUMENTS(name, value);

const FIXED_ETCD_ARGUMENTS = reserved(
  [
    /^(name|initial-(cluster.*|advertise-peer-urls)|discovery.*|force-new-cluster|strict-reconfig-check|.*max-learners)$/,
    "Muster alone changes etcd's membership, one member at a time: remove it",
  ],
  [
    /^((listen|advertise)-(client|peer).*-urls|enable-grpc-gateway|(peer-)?(client-cert-auth|(cert|key|trusted-ca)-file))$/,
    'Muster reaches every member directly, with mutual TLS: remove it',
  ],
  [/^(data-dir|wal-dir|unsafe-no-fsync)$/, "a recovery finds and uploads a surviving member's data by this: remove it"],
  [/^config-file$/, 'etcd would ignore all its other arguments: remove it'],
);

export const FEATURE_GATES: Reserved = (name, isOn) =>
  isOn === false && /^(RotateKubeletServerCertificate|AllBeta)$/.test(name)
    ? 'kubelets would get no serving certificate: remove it'
    : undefined;

function quotaError(value: unknown): string | undefined {
  if (/^[1-9]\d*$/.test(String(value)) && Number(value) >= MIN_QUOTA && Number(value) <= MAX_QUOTA) return undefined;
  return `a recovery must be able to upload the database: use a number from ${MIN_QUOTA} to ${MAX_QUOTA}`;
}
