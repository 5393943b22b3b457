/** test/light/long/package.test.ts has the project that `init` writes in an empty folder, up to its deploy. */
import { spawnSync } from 'node:child_process';
import { mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, it, onTestFinished } from 'vitest';
import { clusterYaml } from '../../../cli/init/project.ts';
import { parseConfig } from '../../../infra/config/read.ts';
import { blocksOf } from '../../manual-blocks.ts';

function initIn(before, ...args) {
  const folder = mkdtempSync(join(tmpdir(), 'muster-init-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  for (const [name, text] of Object.entries(before)) writeFileSync(join(folder, name), text);
  const { status, stdout } = spawnSync('bin/muster', ['init', folder, '--json', ...args], { encoding: 'utf8' });
  const after = Object.fromEntries(readdirSync(folder).map((name) => [name, readFileSync(join(folder, name), 'utf8')]));
  return { status, answer: JSON.parse(stdout), after };
}

it("adds to a project that has Muster already, and writes the manual's cluster.yaml", () => {
  const before = { 'package.json': '{ "devDependencies": { "cdk-muster": "file:mine.tgz" } }', '.gitignore': 'mine' };

  const { status, answer, after } = initIn(before, '--admin', 'arn:aws:iam::123456789012:role/Admins');

  expect([status, answer.files]).toEqual([0, ['cluster.yaml', 'cdk.json']]);
  expect(after).toEqual({
    ...before,
    'cdk.json': expect.stringContaining('cdk-muster/dist/infra/app.js'),
    'cluster.yaml': expect.stringContaining(blocksOf('docs/tasks/first-cluster.md', 'yaml')[0]),
  });
});

it.each([
  ['a folder that has a cdk.json', { 'cdk.json': 'mine' }, [], { code: 'failed', message: /has cdk.json already/ }],
  [
    'a name that no cluster can have',
    {},
    ['--name', 'My: Shop'],
    { code: 'usage', message: /^name is "My: Shop"; use/ },
  ],
])('writes nothing for %s', (_what, before, args, { code, message }) => {
  expect(initIn(before, ...args)).toEqual({
    status: 1,
    answer: { format: 1, error: { code, message: expect.stringMatching(message) } },
    after: before,
  });
});

it.each([
  [undefined, undefined],
  ['1234', [{ permissionSet: '1234', groups: ['kubeadm:cluster-admins'], operator: true }]],
])('the administrator %s is read back as it was given', (admin, access) => {
  const config = parseConfig(clusterYaml({ name: 'no', kubernetesVersion: '1.34.3', admin }), 'cluster.yaml');

  expect([config.name, config.access]).toEqual(['no', access]);
});
