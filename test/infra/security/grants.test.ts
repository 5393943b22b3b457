/** A grant's policies, its shell, and permission sets. test/light/scenarios/access.ts has their effect. */
import { spawnSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import * as iam from 'aws-cdk-lib/aws-iam';
import { describe, expect, it, onTestFinished } from 'vitest';
import { parse } from 'yaml';
import { bindingsOf } from '../../../infra/access/bindings.ts';
import { addonName } from '../../../shared/spec/schema/addons.ts';
import { blocksOf } from '../../manual-blocks.ts';
import { aCluster, inspect, stackOf } from '../stack.ts';

const roleArn = (name) => `arn:aws:iam::123456789012:role/${name}`;
const textOf = (value) => (typeof value === 'string' ? value : (value['Fn::Join']?.[1].map(textOf).join('') ?? 'x'));
const grantsOf = (stack) =>
  JSON.parse(textOf(stack.ofType('Lambda::Function', /Access/)[0].Environment.Variables.MUSTER_ACCESS)).grants;
const addonsOf = (stack) =>
  stack
    .ofType('MusterAddon')
    .map(({ Name }) => Name)
    .filter((name) => name.startsWith('access-'));

const manual = inspect(
  stackOf({ access: blocksOf('docs/tasks/give-access.md', 'yaml').flatMap((text) => parse(text).access) }),
);

describe("a grant's policies", () => {
  it('are bound to a group of its own, by an add-on of its own', () => {
    expect(grantsOf(manual)).toEqual([
      { role: roleArn('Admins'), groups: ['kubeadm:cluster-admins'] },
      { role: roleArn('Developers'), groups: ['muster:role:Developers'] },
      { permissionSet: 'Developers', groups: ['muster:permission-set:Developers'] },
    ]);
    expect(addonsOf(manual)).toEqual(Array(2).fill(expect.stringMatching(/^access-developers-\w{8}$/)));
  });

  it('give each policy one binding in each place', () => {
    const edit = { policy: 'edit', namespaces: ['shop', 'blog'] };
    const { objects, namespaces } = bindingsOf('team', { accessPolicies: [{ policy: 'view' }, edit, edit] });
    const bound = objects
      .filter(({ roleRef }) => roleRef)
      .map(({ kind, metadata, roleRef }) => [kind, metadata.namespace, roleRef.name]);

    expect(namespaces).toEqual(['shop', 'blog']);
    expect(bound).toEqual([
      ['ClusterRoleBinding', undefined, 'team'],
      ['ClusterRoleBinding', undefined, 'view'],
      ['RoleBinding', 'shop', 'edit'],
      ['RoleBinding', 'blog', 'edit'],
    ]);
  });

  it('have a usable name, and a different one, for any role', () => {
    const roles = ['Dev_Ops', 'Dev-Ops', '@', 'a+b=c,d.', 'x'.repeat(64), `${'x'.repeat(63)}y`];
    const names = roles.map((role) => bindingsOf(`muster:role:${role}`, { accessPolicies: [{ policy: 'view' }] }).name);

    expect(new Set(names.map((name) => addonName.parse(name))).size).toBe(roles.length);
  });

  it('work for a role whose name only the deploy knows', () => {
    const { stack, cluster } = aCluster();
    const role = new iam.Role(stack, 'Team', { assumedBy: new iam.AccountRootPrincipal() });
    cluster.grantAccess(role, { accessPolicies: [{ policy: 'admin', namespaces: ['shop'] }], groups: ['mine'] });
    const made = inspect(stack);

    expect(grantsOf(made)[0].groups).toEqual(['mine', expect.stringMatching(/^muster:role:PlatformTeam\w{8}$/)]);
    expect(addonsOf(made)).toHaveLength(1);
    expect(() => cluster.grantAccess({ permissionSet: 'My Team' }, {})).toThrow('access.permissionSet is "My Team"');
  });
});

it("a permission set's policy is an output, and names only the functions that it is granted", () => {
  const [[, { Value }], ...others] = Object.entries(manual.template.Outputs).filter(([id]) =>
    id.includes('PermissionSetDevelopersPolicy'),
  );

  expect(others).toEqual([]);
  expect(JSON.stringify(Value).match(/Cluster(Access(?=Issuer)|Viewer|Operator|AccessShell)/g)).toEqual([
    'ClusterAccess',
    'ClusterViewer',
  ]);
});

describe("the shell's document", () => {
  const { commands } = manual.ofType('SSM::Document', /Shell/)[0].Content.properties.linux;

  it('exists only when it is granted', () => {
    expect(
      inspect(stackOf({ access: [{ role: roleArn('A'), operator: true }] })).ofType('SSM::Document', /Shell/),
    ).toEqual([]);
  });

  // The load balancer's name is "x" here.
  it.each([
    ['opens', 'a machine that is joining', { 'muster/cluster': 'demo' }],
    ['opens', 'a node of the first release', { 'kubernetes/kubelet.conf': 'server: https://X:6443' }],
    [
      'refuses',
      "another cluster's node",
      { 'muster/cluster': 'demo2', 'kubernetes/admin.conf': 'server: https://xx:6443' },
    ],
    ['refuses', 'any other machine', {}],
  ])('%s on %s', (outcome, _where, files) => {
    const root = mkdtempSync(join(tmpdir(), 'muster-shell-'));
    onTestFinished(() => rmSync(root, { recursive: true }));
    for (const [name, text] of Object.entries(files)) {
      mkdirSync(dirname(join(root, name)), { recursive: true });
      writeFileSync(join(root, name), text);
    }
    const options = { input: 'echo opened', encoding: 'utf8', env: { PATH: process.env.PATH, HOME: root } };

    const { stdout } = spawnSync('sh', ['-c', textOf(commands).replaceAll('/etc/', `${root}/`)], options);

    expect(stdout).toMatch(
      outcome === 'opens' ? /opened\n$/ : /^This machine has not been set up as a node of demo.\n$/,
    );
  });
});

it.each([
  [{}, 'or give a permissionSet'],
  [{ role: roleArn('A'), permissionSet: 'A' }, 'not both'],
  [{ permissionSet: 'AWSReservedSSO_A' }, "without its role's prefix"],
  [{ role: roleArn('aws-reserved/sso.amazonaws.com/eu-west-1/AWSReservedSSO_Admin') }, 'by their permissionSet'],
  [
    { role: roleArn('A'), accessPolicies: [{ policy: 'AmazonEKSViewPolicy' }] },
    'use view, edit, admin or cluster-admin',
  ],
  [{ role: roleArn('A'), accessPolicies: [{ policy: 'edit', namespaces: [] }] }, 'leave the key out'],
  [{ role: roleArn('A'), accessPolicies: [{ policy: 'edit', namespaces: ['dev-*'] }] }, 'RBAC takes no pattern'],
  [{ role: roleArn('A'), accessPolicies: [{ policy: 'edit', namespace: 'shop' }] }, 'did you mean namespaces?'],
])('a grant cannot be %j', (grant, message) => {
  expect(() => stackOf({ access: [grant] })).toThrow(message);
});
