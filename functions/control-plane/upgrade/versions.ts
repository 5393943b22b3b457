/** Which versions the control-plane nodes run, and which the next one joins with. */
import { act, CLUSTER, type Step, waitFor } from '../../../shared/controller/plan.ts';
import { isUnknown, type Observed } from '../../../shared/core/observed.ts';
import { isStackUpdating } from '../../../shared/core/stack-status.ts';
import {
  etcdVersionError,
  kubernetesVersionError,
  minorOf,
  oldestOf,
  targetVersions,
  type Versions,
} from '../../../shared/spec/versions/versions.ts';
import { isServing } from '../../../shared/store/table/cluster.ts';
import type { OwnAction } from '../actions.ts';
import { findState, recordedVoters } from '../state/records.ts';
import type { ControlPlane } from '../state/world.ts';

export function runningVersions({ init, spec }: ControlPlane): Versions {
  return {
    kubernetesVersion: init?.kubernetesVersion ?? spec.kubernetesVersion,
    etcdVersion: init?.etcdVersion ?? spec.etcdVersion,
  };
}

/** The first node never joined, so it has the cluster's versions. */
export function versionsOf(world: ControlPlane, id: string): Versions {
  return (
    recordedVoters(world).find(({ name }) => name === id)?.versions ??
    world.joins.find((join) => join.id === id)?.record?.versions ??
    runningVersions(world)
  );
}

/**
 * Runs before a recovery, which restores with these versions. etcd changes its data format when its last old member
 * leaves, so a removal counts as done once it has been sent.
 */
export function recordOldestVersions(world: ControlPlane): Step<OwnAction> {
  if (!isServing(world.init)) return undefined;
  const { voters = [], removing } = findState(world, 'voters') ?? {};
  const [first, ...others] = voters.filter(({ name }) => name !== removing).map(({ name }) => versionsOf(world, name));
  if (!first) return undefined;
  const oldest = (key: keyof Versions): string => oldestOf(first[key], ...others.map((each) => each[key]));
  const versions = { kubernetesVersion: oldest('kubernetesVersion'), etcdVersion: oldest('etcdVersion') };
  const { kubernetesVersion, etcdVersion } = runningVersions(world);
  if (versions.kubernetesVersion === kubernetesVersion && versions.etcdVersion === etcdVersion) return undefined;
  return act({ kind: 'record-versions', subject: CLUSTER, versions });
}

/** A new minor is not let in while the update that asks for it may still roll back. */
export function joiningVersions(world: ControlPlane): Observed<Versions> {
  const running = runningVersions(world);
  const target = targetVersions(world.spec, running);
  const isNewMinor = (key: keyof Versions): boolean => minorOf(target[key]) !== minorOf(running[key]);
  if (!isNewMinor('kubernetesVersion') && !isNewMinor('etcdVersion')) return target;
  if (isUnknown(world.stackStatus)) return world.stackStatus;
  return isStackUpdating(world.stackStatus) ? running : target;
}

export function reportHeldVersion(world: ControlPlane): Step<never> {
  const { spec } = world;
  const { kubernetesVersion, etcdVersion } = runningVersions(world);
  const error =
    kubernetesVersionError(spec.kubernetesVersion, kubernetesVersion) ??
    etcdVersionError(spec.etcdVersion, etcdVersion);
  if (!error) return undefined;
  const advice = `Muster keeps what runs; deploy kubernetesVersion ${kubernetesVersion} with etcd ${etcdVersion}`;
  return waitFor(CLUSTER, 'version-held', `${error}. ${advice}`);
}
