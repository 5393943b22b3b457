/** The command lines that kubeadm would write into static pods. Paths are relative to the cluster's folder. */
import { PORTS } from '../../shared/core/names.ts';
import { QUOTA_ARGUMENT } from '../../shared/spec/defaults.ts';

interface Component {
  readonly extraArgs?: readonly { readonly name: string; readonly value: string }[];
}

export interface ClusterConfiguration {
  readonly kind: string;
  readonly clusterName: string;
  readonly kubernetesVersion: string;
  readonly controlPlaneEndpoint: string;
  readonly networking: { readonly podSubnet: string; readonly serviceSubnet: string };
  readonly apiServer?: Component & { readonly certSANs?: readonly string[] };
  readonly controllerManager?: Component;
  readonly scheduler?: Component;
  readonly etcd?: { readonly local?: Component };
}

type Flags = Readonly<Record<string, string | number | boolean>>;

/** Holds both the certificate and its key, so that one write replaces the two. */
export const SERVING_FILE = 'pki/apiserver.pem';

/** The cluster's folder stands for all of these, so that nothing of the host's is read or written. */
const NODE_FOLDERS = /^\/(etc\/kubernetes|etc\/muster|var\/log\/kubernetes)\//;

export function commandLine(flags: Flags): string[] {
  return Object.entries(flags).map(([name, value]) => `--${name}=${value}`);
}

export function extraFlags({ extraArgs = [] }: Component = {}): Flags {
  return Object.fromEntries(extraArgs.map(({ name, value }) => [name, value.replace(NODE_FOLDERS, '')]));
}

/** Of the cluster's own arguments only the quota, since this etcd may be too old to know the others. */
export function etcdFlags(loopback: string, { etcd }: ClusterConfiguration): Flags {
  const quota = extraFlags(etcd?.local)[QUOTA_ARGUMENT];
  const client = `http://${loopback}:${PORTS.etcdClient}`;
  const peer = `http://${loopback}:${PORTS.etcdPeer}`;
  return {
    'data-dir': 'etcd',
    'listen-client-urls': client,
    'advertise-client-urls': client,
    'listen-peer-urls': peer,
    'initial-advertise-peer-urls': peer,
    'initial-cluster': `default=${peer}`,
    'experimental-watch-progress-notify-interval': '5s',
    // Its data does not outlive the lab.
    'unsafe-no-fsync': true,
    ...(quota && { [QUOTA_ARGUMENT]: quota }),
  };
}

export function apiServerFlags(
  { networking, apiServer }: ClusterConfiguration,
  loopback: string,
  address: string,
): Flags {
  return {
    'bind-address': loopback,
    'secure-port': PORTS.api,
    'advertise-address': address,
    'etcd-servers': `http://${loopback}:${PORTS.etcdClient}`,
    'allow-privileged': true,
    'authorization-mode': 'Node,RBAC',
    'enable-admission-plugins': 'NodeRestriction',
    'enable-bootstrap-token-auth': true,
    'client-ca-file': 'pki/ca.crt',
    'tls-cert-file': SERVING_FILE,
    'tls-private-key-file': SERVING_FILE,
    'service-account-issuer': 'https://kubernetes.default.svc.cluster.local',
    'service-account-key-file': 'pki/sa.pub',
    'service-account-signing-key-file': 'pki/sa.key',
    'service-cluster-ip-range': networking.serviceSubnet,
    ...extraFlags(apiServer),
  };
}

/** There is one of each, so nothing is elected, and nothing asks them for their health. */
export function clientFlags(program: string): Flags {
  return { kubeconfig: `${program}.conf`, 'leader-elect': false, 'secure-port': 0 };
}

export function controllerFlags({ clusterName, networking, controllerManager }: ClusterConfiguration): Flags {
  return {
    controllers: '*,bootstrapsigner,tokencleaner',
    'use-service-account-credentials': true,
    'cluster-name': clusterName,
    'allocate-node-cidrs': true,
    'cluster-cidr': networking.podSubnet,
    'service-cluster-ip-range': networking.serviceSubnet,
    'root-ca-file': 'pki/ca.crt',
    'cluster-signing-cert-file': 'pki/ca.crt',
    'cluster-signing-key-file': 'pki/ca.key',
    'service-account-private-key-file': 'pki/sa.key',
    ...extraFlags(controllerManager),
    // It makes this folder, and the default is the host's.
    'flex-volume-plugin-dir': 'volume-plugins',
  };
}
