/** Where Muster's files lie on a machine, and how values are written in them. */
import type { Arguments } from '../schema/node-fields.ts';

/** Files that `prepare` leaves for kubeadm and the components, by their paths in `onNode`'s folder. */
export const NODE_FILES = {
  patches: 'patches',
  credentialProviders: 'credential-providers.json',
  apiServer: 'api-server',
  auditPolicy: 'api-server/audit-policy.json',
  oidcAuthority: 'api-server/oidc-ca.crt',
} as const;

export function onNode(path: string): string {
  return `/etc/muster/${path}`;
}

export function argumentList(named: Arguments): { name: string; value: string }[] {
  return Object.entries(named).flatMap(([name, given]) =>
    [given ?? []].flat().map((value) => ({ name, value: String(value) })),
  );
}

/** JSON allows two separators in a string that YAML would take for a line's end. */
export function configurationFile(...documents: unknown[]): string {
  const text = documents.map((document) => `${JSON.stringify(document)}\n`).join('---\n');
  return text.replaceAll('\u2028', '\\u2028').replaceAll('\u2029', '\\u2029');
}
