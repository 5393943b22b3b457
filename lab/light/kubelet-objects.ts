/** What a scripted kubelet writes about its Node and its pods. */
import type { V1Node, V1Pod } from '@kubernetes/client-node';
import type { Registration } from '../scripted/link.ts';

export interface NodeInfo extends Registration {
  readonly address: string;
  readonly version: string;
  readonly isControlPlane: boolean;
}

/** Those of the default instance type, whatever the group asks for. */
const RESOURCES = { cpu: '2', memory: '8Gi', 'ephemeral-storage': '50Gi', pods: '110' };

export function nodeObject({ name, providerId, labels, taints, address, version }: NodeInfo): object {
  const own = { 'kubernetes.io/hostname': name, 'kubernetes.io/os': 'linux', 'kubernetes.io/arch': 'amd64' };
  return {
    metadata: { name, labels: { ...own, ...labels } },
    spec: { providerID: providerId, taints },
    status: {
      capacity: RESOURCES,
      allocatable: RESOURCES,
      addresses: [{ type: 'InternalIP', address }],
      nodeInfo: { kubeletVersion: `v${version}`, operatingSystem: 'linux', architecture: 'amd64', osImage: 'scripted' },
    },
  };
}

export function nodeStatus(isReady: boolean, message: string): object {
  const now = new Date().toISOString();
  const [status, reason] = isReady ? ['True', 'KubeletReady'] : ['False', 'KubeletNotReady'];
  const ready = { type: 'Ready', status, reason, message, lastHeartbeatTime: now, lastTransitionTime: now };
  return { status: { conditions: [ready] } };
}

/** A lease takes its times in microseconds. */
export function renewal(): { readonly renewTime: string } {
  return { renewTime: new Date().toISOString().replace('Z', '000Z') };
}

export function leaseObject({ metadata: { name, uid } = {} }: V1Node): object {
  return {
    metadata: { name, ownerReferences: [{ apiVersion: 'v1', kind: 'Node', name, uid }] },
    spec: { holderIdentity: name, leaseDurationSeconds: 40, ...renewal() },
  };
}

export function runningStatus({ metadata, spec }: V1Pod, hostIP: string): object {
  const now = new Date().toISOString();
  const types = ['Initialized', 'ContainersReady', 'Ready'];
  const running = { ready: true, started: true, restartCount: 0, imageID: '', state: { running: { startedAt: now } } };
  return {
    metadata: { uid: metadata?.uid },
    status: {
      phase: 'Running',
      hostIP,
      startTime: now,
      conditions: types.map((type) => ({ type, status: 'True', lastTransitionTime: now })),
      containerStatuses: spec?.containers.map(({ name, image }) => ({ name, image, ...running })),
    },
  };
}

/** A network's agent makes a node Ready by writing into this folder. */
export function isCniPod({ spec }: V1Pod): boolean {
  return spec?.volumes?.some(({ hostPath }) => hostPath?.path === '/etc/cni/net.d') ?? false;
}
