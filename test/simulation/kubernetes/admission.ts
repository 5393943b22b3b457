/** A fail-closed webhook whose backend is down. The full lab tests match conditions on the real API server. */
import type { Admission, AdmissionConfiguration } from '../../../shared/clients/kubernetes/admission-types.ts';
import { apiError, type Store } from './store.ts';

const KIND = 'ValidatingWebhookConfiguration';

function put({ manifests }: Store, configuration: AdmissionConfiguration): void {
  const { name } = configuration;
  manifests.set(`${KIND} ${name}`, { apiVersion: 'v1', kind: KIND, metadata: { name }, configuration });
}

export function webhooksIn({ manifests }: Store): AdmissionConfiguration[] {
  return [...manifests.values()].flatMap((each) => (each.configuration as AdmissionConfiguration) ?? []);
}

/** Calling it again drops the conditions that others have added, as an operator does. */
export function installWebhook(store: Store, name = 'policy'): void {
  const matchConditions = [[{ name: 'their-own', expression: 'true' }]];
  put(store, { resource: 'validatingwebhookconfigurations', name, resourceVersion: store.newUid(), matchConditions });
}

/** Throws unless each webhook has a condition that names the user. */
export function admit(store: Store, user: string): void {
  const refusing = webhooksIn(store).find(
    ({ matchConditions }) => !matchConditions.flat().some(({ expression }) => expression.includes(`"${user}"`)),
  );
  if (refusing) throw apiError(500, `failed calling webhook "${refusing.name}"`);
}

export function admissionCalls(reach: () => Store): Admission {
  return {
    admissionConfigurations: async () => webhooksIn(reach()),
    async setMatchConditions(changed) {
      const store = reach();
      const found = webhooksIn(store).find(({ name }) => name === changed.name);
      if (found && found.resourceVersion !== changed.resourceVersion) throw apiError(409, 'it has changed');
      if (found) put(store, { ...changed, resourceVersion: store.newUid() });
    },
    daemonSetFailures: async () => [],
  };
}
