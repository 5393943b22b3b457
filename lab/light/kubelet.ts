import type { V1Node, V1Pod } from '@kubernetes/client-node';
import { MINUTE, SECOND, sleep, systemClock } from '../../shared/core/clock.ts';
import type { AssignedPod, KubeletLink } from '../scripted/link.ts';
import { type Api, CONFLICT, NOT_FOUND } from './api-client.ts';
import {
  isCniPod,
  leaseObject,
  type NodeInfo,
  nodeObject,
  nodeStatus,
  renewal,
  runningStatus,
} from './kubelet-objects.ts';
import { COMPONENTS, mirrorPod } from './static-pods.ts';

const LEASES = '/apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases';
const SYSTEM_PODS = '/api/v1/namespaces/kube-system/pods';
const RENEW_INTERVAL = 10 * SECOND;
/** After a silence this long, the controller manager may have marked the Node as not ready. */
const LONG_SILENCE = 40 * SECOND;
/** A report can overtake another, or land after it was given up, until the API server's own timeout has passed. */
const REPORT_IN_FLIGHT = 2 * MINUTE;
const WATCH_LIMIT = 30 * MINUTE;

/** Calls use the node's own certificate, so the Node authorizer and NodeRestriction check each one. */
export function kubeletLink(api: Api, info: NodeInfo, onRegistered: () => Promise<void>): KubeletLink {
  const nodePath = `/api/v1/nodes/${info.name}`;
  const pods = new Map<string, V1Pod>();
  let hasNetwork = false;
  let reported: Parameters<KubeletLink['report']> = [false, ''];
  let reportedAt = 0;
  let renewedAt = systemClock.now();

  async function report(...state: typeof reported): Promise<void> {
    reported = state;
    reportedAt = systemClock.now();
    await api.call('PATCH', `${nodePath}/status`, nodeStatus(...state), [NOT_FOUND]);
  }

  /** A real kubelet compares for as long as it runs, which a thousand scripted ones cannot afford. */
  async function correctStatus(): Promise<void> {
    if (systemClock.now() - reportedAt > REPORT_IN_FLIGHT) return;
    // Like a real one, it reads the API server's cache.
    const node = await api.call<V1Node>('GET', `${nodePath}?resourceVersion=0`, undefined, [NOT_FOUND]);
    if (node && isReady(node) !== reported[0]) await report(...reported);
  }

  async function startPod(assigned: AssignedPod): Promise<void> {
    const pod = pods.get(assigned.uid);
    if (!pod || pod.metadata?.deletionTimestamp) return;
    await api.call('PATCH', `${podPath(assigned)}/status`, runningStatus(pod, info.address), [NOT_FOUND, CONFLICT]);
  }

  /** The controller manager marks the pods of a Node that is not Ready, and leaves it to the kubelet to undo that. */
  async function correctPods(): Promise<void> {
    const marked = [...pods.values()].filter((pod) => pod.status?.phase === 'Running' && !isReady(pod));
    for (const pod of marked) await startPod(toAssigned(pod));
  }

  /** Static pods wait for no network, and a mirror that is deleted comes back. */
  async function showStaticPods(): Promise<void> {
    const shown = [...pods.values()].map(toAssigned).flatMap(({ name, isStarted }) => (isStarted ? [name] : []));
    for (const component of info.isControlPlane ? COMPONENTS : []) {
      const name = `${component}-${info.name}`;
      const node = !shown.includes(name) && (await api.call<V1Node>('GET', nodePath));
      if (!node) continue;
      await api.call('POST', SYSTEM_PODS, mirrorPod(component, node), [CONFLICT]);
      const pod = await api.call<V1Pod>('GET', `${SYSTEM_PODS}/${name}`);
      if (pod) await api.call('PATCH', `${SYSTEM_PODS}/${name}/status`, runningStatus(pod, info.address));
    }
  }

  async function renewLease(): Promise<void> {
    if (!(await api.call('PATCH', `${LEASES}/${info.name}`, { spec: renewal() }, [NOT_FOUND]))) {
      const node = await api.call<V1Node>('GET', nodePath, undefined, [NOT_FOUND]);
      if (node) await api.call('POST', LEASES, leaseObject(node));
    }
    if (systemClock.now() - renewedAt > LONG_SILENCE) await report(...reported);
    renewedAt = systemClock.now();
    await correctStatus();
    await correctPods();
  }

  async function watchPods(onChange: () => void): Promise<void> {
    let isFirst = true;
    for await (const { type, object } of api.watch<V1Pod>('/api/v1/pods', `spec.nodeName=${info.name}`, WATCH_LIMIT)) {
      if (isFirst) pods.clear();
      isFirst = false;
      const uid = object.metadata?.uid ?? '';
      if (type === 'DELETED') pods.delete(uid);
      else pods.set(uid, object);
      hasNetwork ||= isCniPod(object);
      onChange();
    }
  }

  return {
    report,
    startPod,
    async register() {
      await api.call('POST', '/api/v1/nodes', nodeObject(info), [CONFLICT]);
      await onRegistered();
      await showStaticPods();
    },
    hasNetwork: async () => hasNetwork,
    pods: async () => [...pods.values()].map(toAssigned),
    async finishPod(pod) {
      const options = { gracePeriodSeconds: 0, preconditions: { uid: pod.uid } };
      await api.call('DELETE', podPath(pod), options, [NOT_FOUND, CONFLICT]);
    },
    startSync(onChange) {
      const stopped = new AbortController();
      void repeat(renewLease, RENEW_INTERVAL, stopped.signal);
      if (info.isControlPlane) void repeat(showStaticPods, RENEW_INTERVAL, stopped.signal);
      void repeat(() => watchPods(onChange), SECOND, stopped.signal);
      return () => {
        stopped.abort();
        api.disconnect();
      };
    },
  };
}

/** A failure means that the API is unreachable, and a kubelet keeps retrying. */
async function repeat(work: () => Promise<void>, pause: number, signal: AbortSignal): Promise<void> {
  while (!signal.aborted) {
    await work().catch(() => undefined);
    await sleep(systemClock, pause, signal);
  }
}

function isReady({ status }: V1Node | V1Pod): boolean {
  return status?.conditions?.some(({ type, status }) => type === 'Ready' && status === 'True') ?? false;
}

function podPath({ namespace, name }: AssignedPod): string {
  return `/api/v1/namespaces/${namespace}/pods/${name}`;
}

function toAssigned({ metadata = {}, status }: V1Pod): AssignedPod {
  const { namespace = '', name = '', uid = '', deletionGracePeriodSeconds: seconds } = metadata;
  const gracePeriod = seconds === undefined ? undefined : seconds * SECOND;
  return { namespace, name, uid, isStarted: status?.phase !== 'Pending', gracePeriod };
}
