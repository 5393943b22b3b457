/** `kubeadm join` reads the cluster's settings from ConfigMaps, so a join waits until they are the spec's. */
import type { Manifest } from '../../clients/kubernetes/types.ts';
import { type Step, waitFor } from '../../controller/plan.ts';
import type { Document } from '../../core/documents.ts';
import { contentHash } from '../../core/documents.ts';
import { configurationFile } from '../../spec/node-files/format.ts';
import type { Spec } from '../../spec/spec.ts';
import type { InitRecord } from '../../store/table/cluster.ts';
import type { Compared } from './drift.ts';
import { kubeletConfiguration } from './files.ts';

/** Objects that kubeadm made at init, and that Muster keeps in step with the spec. */
export interface ObjectSet {
  readonly name: string;
  readonly objects?: readonly Manifest[];
  /** Merged into objects that the cluster's owner may have changed or removed. */
  readonly patches?: readonly Manifest[];
}

export interface Configurations {
  readonly init?: InitRecord;
  readonly configured: readonly Compared[];
}

export function configMap(name: string, key: string, document: Document): Manifest {
  const data = { [key]: configurationFile(document) };
  return { apiVersion: 'v1', kind: 'ConfigMap', metadata: { namespace: 'kube-system', name }, data };
}

export function kubeletObjects(spec: Spec): ObjectSet {
  return { name: 'kubelet-config', objects: [configMap('kubelet-config', 'kubelet', kubeletConfiguration(spec))] };
}

/** A restored snapshot may hold anything, so each epoch has hashes of its own. */
export function hashOf({ init }: Configurations, part: ObjectSet): string {
  return contentHash([part, init?.recovery?.epoch ?? 0]);
}

export function isUpToDate(world: Configurations, part: ObjectSet): boolean {
  const { hash, drift } = world.configured.find(({ name }) => name === part.name) ?? {};
  return hash === hashOf(world, part) && !drift;
}

/** An earlier release recorded only the hash. */
export function isComparable({ configured }: Configurations, part: ObjectSet): boolean {
  return !part.objects || configured.some(({ name, objects }) => name === part.name && objects);
}

export function awaitObjects(world: Configurations, subject: string, part: ObjectSet): Step<never> {
  if (isUpToDate(world, part)) return undefined;
  return (
    awaitDrift(world, subject, part.name) ??
    waitFor(subject, 'configuration-pending', `the cluster's ${part.name} does not match its settings yet`)
  );
}

/** For a lane that does not know what the part should be. */
export function awaitDrift({ configured }: Configurations, subject: string, part: string): Step<never> {
  const drift = configured.find(({ name }) => name === part)?.drift;
  return drift ? waitFor(subject, 'configuration-pending', `${drift}, and is being put back`) : undefined;
}
