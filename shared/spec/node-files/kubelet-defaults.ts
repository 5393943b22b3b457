/** Muster's defaults for the kubelet. They reach a machine as patches beneath the user's. */

import type { Document } from '../../core/documents.ts';
import type { NodeSettings } from '../schema/nodes.ts';

/** Those of TLS 1.2 that the CIS benchmark allows the kubelet and the API server. TLS 1.3 has no choice. */
export const CIPHER_SUITES = ['ECDSA', 'RSA'].flatMap((key) =>
  ['AES_128_GCM_SHA256', 'AES_256_GCM_SHA384', 'CHACHA20_POLY1305'].map((cipher) => `TLS_ECDHE_${key}_WITH_${cipher}`),
);

/** On Ubuntu, unattended-upgrades lets nothing delay a shutdown for longer. */
const GRACEFUL_SHUTDOWN = { shutdownGracePeriod: '30s', shutdownGracePeriodCriticalPods: '10s' };

const KUBELET_MAX_PODS = 110;

export function kubeletDefaults(settings: NodeSettings): Document {
  // The kubelet does not start with shutdown settings that contradict each other.
  const hasOwnShutdown =
    userSets(settings, /^shutdownGracePeriod/) || settings.featureGates?.GracefulNodeShutdown === false;
  return { podPidsLimit: 32_768, tlsCipherSuites: CIPHER_SUITES, ...(hasOwnShutdown ? {} : GRACEFUL_SHUTDOWN) };
}

/**
 * The most pods that `prepare` reserves memory for. Undefined when the user reserves anything: a default would be
 * added to that, and the kubelet holds `reservedMemory` to the exact sum.
 */
export function podsToReserveFor(settings: NodeSettings): number | undefined {
  if (userSets(settings, /^((kube|system)-?reserved|reserved-?(memory|cpus|SystemCPUs))$/i)) return undefined;
  const maxPods = Number(settings.kubeletExtraArgs?.['max-pods'] ?? settings.kubelet?.maxPods);
  return Number.isInteger(maxPods) && maxPods > 0 ? maxPods : KUBELET_MAX_PODS;
}

/** Whether the user sets such a field or argument, in any of the three ways. */
function userSets({ kubelet = {}, kubeletExtraArgs = {}, patches }: NodeSettings, name: RegExp): boolean {
  const patch = patches?.kubeletconfiguration ?? {};
  const patched = Array.isArray(patch) ? patch.map(({ path }) => path.split('/')[1] ?? '') : Object.keys(patch);
  const given = Object.keys(kubeletExtraArgs).filter((argument) => kubeletExtraArgs[argument] !== null);
  return [...Object.keys(kubelet), ...given, ...patched].some((each) => name.test(each));
}
