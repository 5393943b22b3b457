/**
 * The CEL that gives a pod its role, as Amazon's pod identity webhook would. `object` is the pod, and `params` its
 * service account. The values of a patch are plain maps, since `Object{}` in a list fails before Kubernetes 1.37.
 */
import type { Document } from '../../../shared/core/documents.ts';

const VOLUME = 'aws-iam-token';
const FOLDER = '/var/run/secrets/eks.amazonaws.com/serviceaccount';
/** Where the pods that are wired by hand mount a token. They may take their variables from `envFrom`. */
const OWN_MOUNT = 'm.name == "aws-token" && m.mountPath == "/var/run/secrets/aws"';
/** Of the container `c`. */
const [ENV, MOUNTS] = ['c.?env.orValue([])', 'c.?volumeMounts.orValue([])'];
const [DEFAULT_SECONDS, MIN_SECONDS] = [86400, 600];

export const ROLE = `${annotation('params', 'role-arn')}.orValue("")`;

function annotation(owner: 'object' | 'params', name: string): string {
  return `${owner}.metadata.?annotations[?"eks.amazonaws.com/${name}"]`;
}

export function roleVariables(region: string): Document[] {
  const lifetimes = (['object', 'params'] as const).map(
    (owner) => `${annotation(owner, 'token-expiration')}.orValue("")`,
  );
  const regional = `${annotation('params', 'sts-regional-endpoints')}.orValue("").lowerAscii()`;
  const variables = {
    skipped: `${annotation('object', 'skip-containers')}.orValue("").split(",").map(name, name.trim())`,
    // The pod's annotation, the account's, or the default: the first that is a number.
    seconds: `int([${lifetimes.join(', ')}, "${DEFAULT_SECONDS}"].filter(text, text.matches("^[+-]?[0-9]{1,9}$"))[0])`,
    // A container that sets one variable of a group gets none of that group.
    groups: `[
      ${regional} in ["false", "f", "0"] ? [] : ${env({ AWS_STS_REGIONAL_ENDPOINTS: '"regional"' })},
      ${env({ AWS_DEFAULT_REGION: JSON.stringify(region), AWS_REGION: JSON.stringify(region) })},
      ${env({ AWS_ROLE_ARN: `string(${ROLE})`, AWS_WEB_IDENTITY_TOKEN_FILE: `"${FOLDER}/token"` })}
    ]`,
    containers: 'object.spec.?initContainers.orValue([]) + object.spec.containers',
    lacking: `variables.containers.filter(c, !(c.name in variables.skipped) && !${MOUNTS}.exists(m, ${OWN_MOUNT})
      && variables.groups.exists(group, size(group) > 0 && ${lacks('group')})).map(c, c.name)`,
    mounting: `variables.containers.filter(c, c.name in variables.lacking
      && !${MOUNTS}.exists(m, m.name == "${VOLUME}" || m.mountPath == "${FOLDER}")).map(c, c.name)`,
  };
  return Object.entries(variables).map(([name, expression]) => ({ name, expression: oneLine(expression) }));
}

function env(values: Readonly<Record<string, string>>): string {
  return `[${Object.entries(values)
    .map(([name, value]) => `{"name": "${name}", "value": ${value}}`)
    .join(', ')}]`;
}

/** One expression, so that it applies whole or not at all. */
export const ROLE_PATCH = [containerPatches('initContainers'), containerPatches('containers'), volumePatch()].join(
  ' + ',
);

/** For each container that lacks a variable, one patch adds the mount and one the variables. */
function containerPatches(list: string): string {
  const containers = `object.spec.?${list}.orValue([])`;
  const path = (field: string): string => `"/spec/${list}/" + string(i) + "/${field}"`;
  const added = [0, 1, 2].map((index) => `(${lacks(`variables.groups[${index}]`)} ? variables.groups[${index}] : [])`);
  const mount = `{"name": dyn("${VOLUME}"), "mountPath": dyn("${FOLDER}"), "readOnly": dyn(true)}`;
  return `
    ${containers}.transformList(i, c, c.name in variables.mounting,
      JSONPatch{op: "add", path: ${path('volumeMounts')}, value: ${MOUNTS} + [${mount}]}) +
    ${containers}.transformList(i, c, c.name in variables.lacking,
      JSONPatch{op: "add", path: ${path('env')}, value: ${ENV} + ${added.join(' + ')}})`;
}

function lacks(group: string): string {
  return `!${group}.exists(v, ${ENV}.exists(own, own.name == v.name))`;
}

/** A chart may mount the volume itself, and leave it to the webhook to declare. */
function volumePatch(): string {
  const volumes = 'object.spec.?volumes.orValue([])';
  const isMounted = `variables.containers.exists(c, c.name in variables.mounting || ${MOUNTS}.exists(m, m.name == "${VOLUME}"))`;
  const token = `{
    "audience": dyn(${annotation('params', 'audience')}.orValue("sts.amazonaws.com")),
    "expirationSeconds": dyn(variables.seconds < ${MIN_SECONDS} ? ${MIN_SECONDS} : variables.seconds),
    "path": dyn("token")
  }`;
  const volume = `{"name": dyn("${VOLUME}"), "projected": dyn({"sources": [{"serviceAccountToken": ${token}}]})}`;
  return `(${isMounted} && !${volumes}.exists(v, v.name == "${VOLUME}")
    ? [JSONPatch{op: "add", path: "/spec/volumes", value: ${volumes} + [${volume}]}] : [])`;
}

export function oneLine(expression: string): string {
  return expression.trim().replace(/\s+/g, ' ');
}
