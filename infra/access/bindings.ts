/** The RBAC objects that give a grant's policies to its group. `muster diff` uses this too, so it loads no CDK. */
import type { Manifest } from '../../shared/clients/kubernetes/types.ts';
import { contentHash } from '../../shared/core/documents.ts';
import type { AccessEntry } from '../../shared/spec/schema/access.ts';
import { addonNameOf } from '../../shared/spec/schema/addons.ts';

export interface Bindings {
  /** The add-on's name. Each grant has its own, so that one which fails holds up no other. */
  readonly name: string;
  readonly objects: readonly Manifest[];
  readonly namespaces: readonly string[];
}

const apiGroup = 'rbac.authorization.k8s.io';
const apiVersion = `${apiGroup}/v1`;

export function bindingsOf(group: string, { accessPolicies = [] }: AccessEntry): Bindings | undefined {
  if (accessPolicies.length === 0) return undefined;
  const bind = (name: string, role: string, namespace?: string): Manifest => ({
    apiVersion,
    kind: namespace ? 'RoleBinding' : 'ClusterRoleBinding',
    metadata: { name, namespace },
    roleRef: { apiGroup, kind: 'ClusterRole', name: role },
    subjects: [{ apiGroup, kind: 'Group', name: group }],
  });
  // A binding's role cannot change, so its name has the policy.
  const bindings = accessPolicies.flatMap(({ policy, namespaces = [undefined] }) =>
    namespaces.map((namespace) => bind(`${group}:${policy}`, policy, namespace)),
  );
  // Muster's resources belong to no namespace, so a RoleBinding could not show them.
  const rules = [{ apiGroups: ['muster.internal'], resources: ['*'], verbs: ['get', 'list', 'watch'] }];
  const readable = addonNameOf(`access-${group.split(':').at(-1)}`.slice(0, 44).concat('-'));
  return {
    name: readable + contentHash(group).slice(0, 8),
    objects: [
      { apiVersion, kind: 'ClusterRole', metadata: { name: group }, rules },
      bind(group, group),
      ...new Map(bindings.map((each) => [JSON.stringify(each.metadata), each])).values(),
    ],
    namespaces: [...new Set(accessPolicies.flatMap(({ namespaces = [] }) => namespaces))],
  };
}
