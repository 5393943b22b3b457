/** Checks of the chosen versions that need no cluster: errors for what cannot work, and warnings. */

import type { ResolvedSettings } from '../spec.ts';
import { NEWEST_MINOR } from '../versions/table.ts';
import { componentVersionsOf, minorOf } from '../versions/versions.ts';
import type { Problem } from './problems.ts';

export function versionConflicts(spec: ResolvedSettings): Problem[] {
  const { kubernetesVersion, etcdVersion } = spec;
  const { etcd, etcdMinors } = componentVersionsOf(kubernetesVersion);
  if (etcdVersion.startsWith('3.') && etcdMinors.includes(minorOf(etcdVersion))) return droppedEtcdFlags(spec);
  const usable = etcdMinors.map((minor) => `3.${minor}`).join(' or ');
  const message = `is ${etcdVersion}; kubernetesVersion ${kubernetesVersion} needs etcd ${usable}: use ${etcd}`;
  return [{ path: ['etcdVersion'], message }];
}

function droppedEtcdFlags({ etcdVersion, components }: ResolvedSettings): Problem[] {
  if (minorOf(etcdVersion) < 7) return [];
  return Object.entries(components.etcd?.extraArgs ?? {})
    .filter(([flag, value]) => flag.startsWith('experimental-') && value !== null)
    .map(([flag]) => ({
      path: ['etcd', 'extraArgs', flag],
      message: `is unknown to etcdVersion ${etcdVersion}; use the flag or the feature gate that replaced it in 3.6`,
    }));
}

export function endOfLifeWarning(kubernetesVersion: string, now: number): string | undefined {
  const { endOfLife } = componentVersionsOf(kubernetesVersion);
  if (!endOfLife || now < Date.parse(endOfLife)) return undefined;
  const minor = minorOf(kubernetesVersion);
  const ended = `Kubernetes 1.${minor} reached its end of life on ${endOfLife}, and gets no security fixes`;
  return `${ended}: upgrade, a minor at a time, starting with 1.${minor + 1}`;
}

export function assumptionWarning(kubernetesVersion: string): string | undefined {
  const minor = minorOf(kubernetesVersion);
  if (minor <= NEWEST_MINOR) return undefined;
  const { etcd, coreDns, pause, containerd, autoscaler, cilium } = componentVersionsOf(kubernetesVersion);
  return (
    `Kubernetes 1.${minor} is newer than this release of Muster, which assumes that its kubeadm takes the same ` +
    `configuration and RBAC as that of 1.${NEWEST_MINOR}, and that the same defaults work: etcd ${etcd}, ` +
    `CoreDNS ${coreDns}, pause ${pause}, containerd ${containerd} or later, cluster-autoscaler ${autoscaler} ` +
    `and Cilium ${cilium}`
  );
}
