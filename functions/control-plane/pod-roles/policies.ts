/**
 * The admission policies that give a pod the role of its service account.
 *
 * The mutating policy reads accounts from a cache, which can lack one that is only milliseconds old. So one binding
 * marks a pod `pending`, another marks it `checked` when it finds the account, in either order, and the validating
 * policy refuses a pod that is still `pending`. An API server that does not run the first marks and refuses nothing.
 */
import { OWN_POLICY } from '../../../shared/clients/kubernetes/admission-types.ts';
import type { Manifest } from '../../../shared/clients/kubernetes/types.ts';
import type { Document } from '../../../shared/core/documents.ts';
import { oneLine, ROLE, ROLE_PATCH, roleVariables } from './mutation.ts';

export const MARK = 'muster/service-account';
export const SKIP_LABEL = 'eks.amazonaws.com/skip-pod-identity-webhook';

const API = 'admissionregistration.k8s.io';
const CURRENT_MARK = `object.metadata.?annotations[?"${MARK}"].orValue("")`;
const IS_MIRROR = 'object.metadata.?annotations[?"kubernetes.io/config.mirror"].hasValue()';
const PRIORITY = 'object.spec.?priorityClassName.orValue("")';
/** A join or a recovery may need these pods, so they are never marked, and never refused. */
const IS_SYSTEM = `(${PRIORITY} == "system-node-critical"
  || request.namespace == "kube-system" && ${PRIORITY} == "system-cluster-critical")`;

/** An undefined field must be absent: someone who adds it could narrow the policy to nothing. */
const EVERYTHING = { matchLabels: undefined, matchExpressions: undefined };
const NEW_PODS = {
  resourceRules: [
    {
      apiGroups: [''],
      apiVersions: ['v1'],
      operations: ['CREATE'],
      resources: ['pods'],
      scope: 'Namespaced',
      resourceNames: undefined,
    },
  ],
  excludeResourceRules: undefined,
  namespaceSelector: EVERYTHING,
  objectSelector: EVERYTHING,
};

interface PolicySettings {
  readonly region: string;
  readonly isBeta: boolean;
  /** Of the oldest API server. */
  readonly minor: number;
}

/** In the order in which they are written: no pod is marked `pending` before its account can be found. */
export function podRolePolicies({ region, isBeta, minor }: PolicySettings): Manifest[] {
  const object = (kind: string, name: string, spec: Document): Manifest => {
    const version = kind.startsWith('Mutating') && isBeta ? 'v1beta1' : 'v1';
    // Written again for each minor, since 1.34 stores them as v1alpha1, which a later Kubernetes will not read.
    const metadata = { name, annotations: { 'muster/written-for': `1.${minor}` } };
    return { apiVersion: `${API}/${version}`, kind, metadata, spec };
  };
  const binding = { policyName: OWN_POLICY, matchResources: undefined, paramRef: undefined };
  const paramRef = { selector: EVERYTHING, namespace: undefined, parameterNotFoundAction: 'Allow' };
  return [
    object('ValidatingAdmissionPolicy', OWN_POLICY, GUARD),
    object('ValidatingAdmissionPolicyBinding', OWN_POLICY, { ...binding, validationActions: ['Deny'] }),
    object('MutatingAdmissionPolicy', OWN_POLICY, mutatingPolicy(region)),
    object('MutatingAdmissionPolicyBinding', OWN_POLICY, { ...binding, paramRef }),
    object('MutatingAdmissionPolicyBinding', `${OWN_POLICY}-pending`, binding),
  ];
}

const GUARD = {
  failurePolicy: 'Ignore',
  matchConstraints: NEW_PODS,
  matchConditions: undefined,
  paramKind: undefined,
  validations: [
    {
      expression: `${CURRENT_MARK} != "pending"`,
      reason: 'Forbidden',
      message:
        "the API server has not seen the pod's service account yet, so the pod could lack its IAM role: create it again",
    },
  ],
};

function mutatingPolicy(region: string): Document {
  const hasRole = `params != null && ${ROLE} != ""`;
  const applies = `params == null ? ${CURRENT_MARK} == "" && !${IS_SYSTEM}
    : params.metadata.name == object.spec.?serviceAccountName.orValue("") && (!${IS_SYSTEM} || ${ROLE} != "")`;
  const value = '(params == null ? "pending" : "checked")';
  const mark = `${IS_SYSTEM} ? [] : has(object.metadata.annotations)
    ? [JSONPatch{op: "add", path: "/metadata/annotations/${MARK.replace('/', '~1')}", value: ${value}}]
    : [JSONPatch{op: "add", path: "/metadata/annotations", value: {"${MARK}": ${value}}}]`;
  const expression = oneLine(`(${mark}) + (${hasRole} ? ${ROLE_PATCH} : [])`);
  return {
    // A pod that this fails on stays `pending`.
    failurePolicy: 'Ignore',
    // For the containers that a webhook adds.
    reinvocationPolicy: 'IfNeeded',
    paramKind: { apiVersion: 'v1', kind: 'ServiceAccount' },
    matchConstraints: {
      ...NEW_PODS,
      objectSelector: { ...EVERYTHING, matchExpressions: [{ key: SKIP_LABEL, operator: 'DoesNotExist' }] },
    },
    matchConditions: [{ name: 'its-account', expression: oneLine(`(${applies}) && !${IS_MIRROR}`) }],
    variables: roleVariables(region),
    mutations: [{ patchType: 'JSONPatch', jsonPatch: { expression } }],
  };
}
