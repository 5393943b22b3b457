/** Which version goes with which, and which may follow which. */
import { COMPONENT_VERSIONS, type ComponentVersions, ETCD_FOLLOWS, NEWEST_MINOR, OLDEST_MINOR } from './table.ts';

export function minorOf(version: string): number {
  return Number(version.split('.')[1]);
}

export function componentVersionsOf(kubernetesVersion: string): ComponentVersions {
  const minor = minorOf(kubernetesVersion);
  const companions = COMPONENT_VERSIONS.get(Math.min(minor, NEWEST_MINOR));
  if (!companions) throw new Error(`Kubernetes ${kubernetesVersion} is older than 1.${OLDEST_MINOR}`);
  return minor > NEWEST_MINOR ? { ...companions, endOfLife: undefined } : companions;
}

/** The table's release of that minor. Not every release of etcd has an image, so a remedy names this one. */
export function knownRelease(of: 'etcd' | 'cilium', minor: number): string | undefined {
  return [...COMPONENT_VERSIONS.values()].map((each) => each[of]).findLast((version) => minorOf(version) === minor);
}

export interface Versions {
  readonly kubernetesVersion: string;
  readonly etcdVersion: string;
}

/** The versions of the oldest control-plane node. Undefined before there is one. */
export type Running = Partial<Versions> | undefined;

const BY_NUMBER = new Intl.Collator('en', { numeric: true });

export function isOlder(version: string, than: string): boolean {
  return BY_NUMBER.compare(version, than) < 0;
}

export function oldestOf(version: string, ...others: readonly string[]): string {
  return others.reduce((oldest, each) => (isOlder(each, oldest) ? each : oldest), version);
}

export function kubernetesVersionError(wanted: string, running = wanted): string | undefined {
  const step = minorOf(wanted) - minorOf(running);
  if (step < 0) return `the cluster runs ${running}, and Kubernetes cannot go back a minor version to ${wanted}`;
  if (step > 1)
    return `the cluster runs ${running}, and ${wanted} skips a minor version: go to 1.${minorOf(running) + 1} first`;
  return undefined;
}

export function etcdVersionError(wanted: string, running = wanted): string | undefined {
  const step = minorOf(wanted) - minorOf(running);
  const runs = `the cluster runs etcd ${running}`;
  if (step < 0) return `${runs}, which cannot go back a minor version to ${wanted}: set etcdVersion to ${running}`;
  const first = (minor: number): string => `deploy etcdVersion ${knownRelease('etcd', minor) ?? `3.${minor}`} first`;
  if (step > 1) return `${runs}, and ${wanted} skips a minor version: ${first(minorOf(running) + 1)}`;
  const oldest = ETCD_FOLLOWS[minorOf(wanted)];
  if (step === 1 && oldest && isOlder(running, oldest))
    return `${runs}, and ${wanted} can follow only ${oldest} or later: ${first(minorOf(running))}`;
  return undefined;
}

/**
 * A version is compared with the oldest control-plane node's, and only when a deploy changes it. For etcd that is its
 * minor, since a new release of Muster moves the default patch under an app that has not changed.
 */
export function versionErrors(next: Versions, current: Versions, running: Running): string[] {
  const { kubernetesVersion, etcdVersion } = next;
  return [
    kubernetesVersion !== current.kubernetesVersion &&
      kubernetesVersionError(kubernetesVersion, running?.kubernetesVersion),
    minorOf(etcdVersion) !== minorOf(current.etcdVersion) && etcdVersionError(etcdVersion, running?.etcdVersion),
  ].filter((problem) => typeof problem === 'string');
}

/** The versions that nodes should reach. A rollback is never refused, so the spec may name a version that cannot be reached. */
export function targetVersions(wanted: Versions, running: Running): Versions {
  const { kubernetesVersion: kubernetes = wanted.kubernetesVersion, etcdVersion: etcd = wanted.etcdVersion } =
    running ?? {};
  return {
    kubernetesVersion: kubernetesVersionError(wanted.kubernetesVersion, kubernetes)
      ? kubernetes
      : wanted.kubernetesVersion,
    etcdVersion: etcdVersionError(wanted.etcdVersion, etcd) ? etcd : wanted.etcdVersion,
  };
}

/** What a worker joins with: never above the oldest API server. */
export function workerVersion(wanted: Versions, running: Running): string {
  const { kubernetesVersion } = targetVersions(wanted, running);
  return oldestOf(kubernetesVersion, running?.kubernetesVersion ?? kubernetesVersion);
}
