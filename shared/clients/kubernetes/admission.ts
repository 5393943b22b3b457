import * as k8s from '@kubernetes/client-node';
import { type Admission, type AdmissionConfiguration, type MatchCondition, OWN_POLICY } from './admission-types.ts';
import { type Call, ifFound } from './call.ts';

const GROUP = 'admissionregistration.k8s.io';
const WEBHOOKS = ['validatingwebhookconfigurations', 'mutatingwebhookconfigurations'];
const POLICIES = ['validatingadmissionpolicies', 'mutatingadmissionpolicies'];

interface Rule {
  readonly matchConditions?: readonly MatchCondition[];
}

type Path = Readonly<Record<'group' | 'version' | 'plural', string>>;

interface Listed {
  readonly metadata: { readonly name: string; readonly resourceVersion: string };
  readonly webhooks?: readonly Rule[];
  readonly spec?: Rule;
}

export function admissionCalls(call: Call): Admission {
  /** Mutating policies are `v1beta1` before Kubernetes 1.36. Undefined when no version has what was asked for. */
  async function inServedVersion<T>(
    { plural, apiVersion = 'v1' }: { readonly plural: string; readonly apiVersion?: string },
    use: (api: k8s.CustomObjectsApi, path: Path) => Promise<T>,
  ): Promise<T | undefined> {
    const served = plural.startsWith('mutatingadmission') ? ['v1', 'v1beta1'] : ['v1'];
    for (const version of apiVersion.endsWith('beta1') ? served.toReversed() : served) {
      const result = await ifFound(call(k8s.CustomObjectsApi, (api) => use(api, { group: GROUP, version, plural })));
      if (result !== undefined) return result;
    }
    return undefined;
  }

  const readPolicy: Admission['readPolicy'] = (object) =>
    inServedVersion(resourceOf(object), (api, path) =>
      api.getClusterCustomObject({ ...path, name: object.metadata.name }),
    );

  async function list(plural: string): Promise<AdmissionConfiguration[]> {
    const found = await inServedVersion<{ items: Listed[] }>({ plural }, (api, path) =>
      api.listClusterCustomObject(path),
    );
    const others = (found?.items ?? []).filter(({ metadata, spec }) => !spec || metadata.name !== OWN_POLICY);
    return others.map(({ metadata: { name, resourceVersion }, webhooks = [], spec }) => ({
      resource: plural,
      name,
      resourceVersion,
      matchConditions: (spec ? [spec] : webhooks).map(({ matchConditions = [] }) => matchConditions),
    }));
  }

  return {
    admissionConfigurations: async () => (await Promise.all([...WEBHOOKS, ...POLICIES].map(list))).flat(),
    async setMatchConditions({ resource: plural, name, resourceVersion, matchConditions }) {
      const body = [
        { op: 'replace', path: '/metadata/resourceVersion', value: resourceVersion },
        ...matchConditions.map((value, index) => ({
          op: 'add',
          path: `${WEBHOOKS.includes(plural) ? `/webhooks/${index}` : '/spec'}/matchConditions`,
          value,
        })),
      ];
      const patch = { name, body, fieldManager: 'muster' };
      await inServedVersion({ plural }, (api, path) => api.patchClusterCustomObject({ ...path, ...patch }));
    },
    async servesMutatingPolicies() {
      const resource = { plural: 'mutatingadmissionpolicies' };
      return (
        (await inServedVersion(resource, (api, path) => api.listClusterCustomObject({ ...path, limit: 1 }))) !==
        undefined
      );
    },
    readPolicy,
    async writePolicy(object) {
      const { kind, metadata } = object;
      const found = (await readPolicy(object)) as Listed | undefined;
      const written = await inServedVersion(resourceOf(object), (api, path) => {
        const own = { apiVersion: `${GROUP}/${path.version}`, metadata: { ...found?.metadata, ...metadata } };
        const request = { ...path, name: metadata.name, body: { ...object, ...own }, fieldManager: 'muster' };
        return found ? api.replaceClusterCustomObject(request) : api.createClusterCustomObject(request);
      });
      if (!written) throw new Error(`the API server does not serve ${kind}`);
    },
    async deletePolicy(object) {
      const { name } = object.metadata;
      await inServedVersion(resourceOf(object), (api, path) => api.deleteClusterCustomObject({ ...path, name }));
    },
    async dryRunPod(body) {
      const { namespace = '' } = body.metadata;
      await call(k8s.CoreV1Api, (api) => api.createNamespacedPod({ namespace, body, dryRun: 'All' }));
    },
    async daemonSetFailures(namespace, since) {
      const fieldSelector = 'involvedObject.kind=DaemonSet,reason=FailedCreate';
      const { items } = await call(k8s.CoreV1Api, (api) => api.listNamespacedEvent({ namespace, fieldSelector }));
      const timeOf = ({ lastTimestamp }: k8s.CoreV1Event): number => lastTimestamp?.getTime() ?? 0;
      return items
        .filter((event) => timeOf(event) >= since)
        .sort((a, b) => timeOf(b) - timeOf(a))
        .map(({ involvedObject, message }) => `DaemonSet ${involvedObject.name}: ${message}`);
    },
  };
}

function resourceOf({ apiVersion, kind }: { apiVersion: string; kind: string }): {
  apiVersion: string;
  plural: string;
} {
  return { apiVersion, plural: `${kind.toLowerCase().replace(/y$/, 'ie')}s` };
}
