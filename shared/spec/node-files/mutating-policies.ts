/** Whether an API server runs MutatingAdmissionPolicy, which gives pods their roles, and the flags that it needs to. */
import { CONTROL_PLANE_GROUP } from '../../core/names.ts';
import { nodeSettingsOf } from '../nodes.ts';
import type { Spec } from '../spec.ts';
import { minorOf } from '../versions/versions.ts';

export const POLICY_GATE = 'MutatingAdmissionPolicy';
const BETA_API = 'admissionregistration.k8s.io/v1beta1';
const [BETA_MINOR, STABLE_MINOR] = [34, 36];
/** Without `ServiceAccount`, a pod need not name an account that exists. */
const NEEDED_PLUGINS = ['MutatingAdmissionPolicy', 'ServiceAccount'];

/** `beta` needs the feature gate, and its API switched on. The user's own flags win over Muster's. */
export function mutatingPolicyStage(spec: Spec, version: string): 'off' | 'beta' | 'stable' {
  const { featureGates } = nodeSettingsOf(spec, { role: 'control-plane', group: CONTROL_PLANE_GROUP });
  const emulated = itemsOf(spec, 'emulated-version').find((item) => /^(kube=)?1\./.test(item));
  const minor = minorOf(emulated ?? version);
  const lacksPlugin = itemsOf(spec, 'disable-admission-plugins').some((name) => NEEDED_PLUGINS.includes(name));
  if (minor < BETA_MINOR || featureGates?.[POLICY_GATE] === false || lacksPlugin) return 'off';
  if (minor >= STABLE_MINOR) return 'stable';
  // With the gate on and the API off, the server would wait for the policies for ever, and refuse every write.
  return isBetaApiRefused(spec) ? 'off' : 'beta';
}

/** The user's `runtime-config`, with the policies' API added. */
export function runtimeConfigWithPolicies(spec: Spec): string {
  return [...new Set([...itemsOf(spec, 'runtime-config'), `${BETA_API}=true`])].join();
}

/** As the API server reads the flag: the more specific key wins. */
function isBetaApiRefused(spec: Spec): boolean {
  const values = new Map(itemsOf(spec, 'runtime-config').map((item) => [item.split('=')[0], item.split('=')[1] ?? '']));
  return ['mutatingadmissionpolicies', 'mutatingadmissionpolicybindings'].some((resource) => {
    const value = values.get(`${BETA_API}/${resource}`) ?? values.get(BETA_API) ?? values.get('api/beta') ?? '';
    return /^(false|f|0)$/i.test(value);
  });
}

/** The items of an argument that takes a list, and may be repeated. */
function itemsOf({ components }: Spec, argument: string): string[] {
  const given = [components.apiServer?.extraArgs?.[argument] ?? []].flat();
  return given.join().replaceAll(' ', '').split(',').filter(Boolean);
}
