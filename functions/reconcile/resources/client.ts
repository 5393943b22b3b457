import * as k8s from '@kubernetes/client-node';
import { type Call, ifFound, ignoreGone } from '../../../shared/clients/kubernetes/call.ts';
import { API_GROUP, API_VERSION, type Kind, pluralOf } from './definitions.ts';

export interface Resource {
  readonly metadata: { readonly name: string; readonly annotations?: Readonly<Record<string, string>> };
  readonly spec?: object;
  readonly status?: object;
}

/** They are written with `Kubernetes.apply`. */
export interface Resources {
  /** Undefined when the cluster does not know the kind. */
  list(kind: Kind): Promise<Resource[] | undefined>;
  remove(kind: Kind, name: string): Promise<void>;
}

export function connectResources(call: Call): Resources {
  const at = (kind: Kind) => ({ group: API_GROUP, version: API_VERSION, plural: pluralOf(kind) });
  return {
    list: async (kind) =>
      (await ifFound(call(k8s.CustomObjectsApi, (api) => api.listClusterCustomObject(at(kind)))))?.items,
    remove: (kind, name) =>
      ignoreGone(call(k8s.CustomObjectsApi, (api) => api.deleteClusterCustomObject({ ...at(kind), name }))),
  };
}
