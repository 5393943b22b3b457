/** `kubeadm join` reads the cluster's settings from ConfigMaps, so a join waits until they match the spec. */
import type { Manifest } from '../../clients/kubernetes/types.ts';
import { type Step, waitFor } from '../../controller/plan.ts';
import { contentHash, type Document } from '../../core/documents.ts';
import { configurationFile } from '../../spec/node-files/format.ts';
import type { Spec } from '../../spec/spec.ts';
import { epochOf, type InitRecord } from '../../store/table/cluster.ts';
import type { Compared } from './drift.ts';
import { kubeletConfiguration } from './files.ts';

/** Objects that kubeadm made at init, and that Muster keeps in step with the spec. */
export interface ObjectSet {
  readonly name: string;
  readonly objects?: readonly Manifest[];
  /** Merged into objects that the cluster's owner may have changed or removed. */
  readonly patches?: readonly Manifest[];
}

interface Configurations {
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
export function hashOf({ init }: Configurations, set: ObjectSet): string {
  return contentHash([set, epochOf(init)]);
}

export function isUpToDate(world: Configurations, set: ObjectSet): boolean {
  const { hash, drift } = world.configured.find(({ name }) => name === set.name) ?? {};
  return hash === hashOf(world, set) && !drift;
}

/** An earlier release recorded only the hash. */
export function isComparable({ configured }: Configurations, set: ObjectSet): boolean {
  return !set.objects || configured.some(({ name, objects }) => name === set.name && objects);
}

export function awaitObjects(world: Configurations, subject: string, set: ObjectSet): Step<never> {
  if (isUpToDate(world, set)) return undefined;
  return (
    awaitDrift(world, subject, set.name) ??
    waitFor(subject, 'configuration-pending', `the cluster's ${set.name} does not match its settings yet`)
  );
}

/** For a lane that does not know what the objects should hold. */
export function awaitDrift({ configured }: Configurations, subject: string, setName: string): Step<never> {
  const drift = configured.find(({ name }) => name === setName)?.drift;
  return drift ? waitFor(subject, 'configuration-pending', `${drift}, and is being put back`) : undefined;
}
