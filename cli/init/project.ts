/** The files of a new project. */
import manifest from '../../package.json' with { type: 'json' };

export interface Choices {
  readonly name: string;
  readonly kubernetesVersion: string;
  /** A role's ARN, or the name of a permission set. */
  readonly admin?: string;
}

export const PACKAGE = manifest.name;
/** As `npm pack` names it. */
export const TARBALL = `${PACKAGE}-${manifest.version}.tgz`;

const json = (value: object): string => `${JSON.stringify(value, undefined, 2)}\n`;

export const CDK_JSON = json({ app: `node node_modules/${PACKAGE}/dist/infra/app.js` });
export const GITIGNORE = 'node_modules/\ncdk.out/\n';

export function packageJson({ name }: Choices): string {
  return json({ name, private: true, dependencies: { ...manifest.peerDependencies, [PACKAGE]: `file:${TARBALL}` } });
}

export function clusterYaml({ name, kubernetesVersion, admin }: Choices): string {
  const grant = (who: string): string[] => [
    'access:',
    `  - ${who.startsWith('arn:') ? 'role' : 'permissionSet'}: ${JSON.stringify(who)}`,
    '    groups: [kubeadm:cluster-admins]',
    '    operator: true',
  ];
  const example = [
    'Nobody can use kubectl until a role is listed here.',
    ...grant('arn:aws:iam::123456789012:role/Admins'),
  ];
  return [
    `# yaml-language-server: $schema=node_modules/${PACKAGE}/schema/cluster.schema.json`,
    'apiVersion: muster/v1',
    `name: ${JSON.stringify(name)}`,
    `kubernetesVersion: ${JSON.stringify(kubernetesVersion)}`,
    'controlPlane: { size: 3 }',
    'nodeGroups:',
    '  general: { minSize: 2, maxSize: 10 }',
    ...(admin === undefined ? example.map((line) => `# ${line}`) : grant(admin)),
    '',
  ].join('\n');
}
