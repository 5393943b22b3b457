import * as k8s from '@kubernetes/client-node';
import type { Admission, AdmissionConfiguration, MatchCondition } from './admission-types.ts';
import { type Call, ifFound } from './call.ts';

const API = { group: 'admissionregistration.k8s.io', version: 'v1' };
const WEBHOOKS = ['validatingwebhookconfigurations', 'mutatingwebhookconfigurations'];
/** The second is served from Kubernetes 1.36. */
const POLICIES = ['validatingadmissionpolicies', 'mutatingadmissionpolicies'];

interface Rule {
  readonly matchConditions?: readonly MatchCondition[];
}

interface Listed {
  readonly metadata: { readonly name: string; readonly resourceVersion: string };
  readonly webhooks?: readonly Rule[];
  readonly spec?: Rule;
}

export function admissionCalls(call: Call): Admission {
  async function list(plural: string): Promise<AdmissionConfiguration[]> {
    const found = await ifFound<{ items: Listed[] }>(
      call(k8s.CustomObjectsApi, (api) => api.listClusterCustomObject({ ...API, plural })),
    );
    return (found?.items ?? []).map(({ metadata: { name, resourceVersion }, webhooks = [], spec }) => ({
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
      const patch = { ...API, plural, name, body, fieldManager: 'muster' };
      await ifFound(call(k8s.CustomObjectsApi, (api) => api.patchClusterCustomObject(patch)));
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
