/** A user's cluster, from installing the package to destroying the stack, in order. */
import { cpSync, existsSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, beforeAll, beforeEach, describe, expect, it } from 'vitest';
import { checkoutRoot } from '../../../lab/tools/paths.ts';
import { run } from '../../../lab/tools/run.ts';
import { NEWEST_PACKAGED_KUBERNETES } from '../../../lab/tools/toolchain.ts';
import { eventually, useLab } from '../../e2e/support/lab.ts';
import { readStack } from '../../e2e/support/stacks.ts';
import { blocksOf } from '../../manual-blocks.ts';
import { install, PEERS, pack, repositoryIn, usersEnvironment } from '../installed.ts';
import { processesOf } from '../processes.ts';

const lab = useLab('light-test-package');
const scratch = mkdtempSync(join(tmpdir(), 'muster-package-'));
afterAll(() => rmSync(scratch, { recursive: true }));

/** It is plain JavaScript as well. */
const EXAMPLE = readFileSync(join(checkoutRoot, 'examples/minimal/app.ts'), 'utf8').replace(
  /1\.\d+\.\d+/,
  NEWEST_PACKAGED_KUBERNETES,
);
const APP = ['--app', 'node app.mjs'];
let repository;
let project;

/** `node` is the path's, as a user's would be, and not the one that runs the tests. */
const within = (cwd, program, ...args) =>
  run(program, args, { cwd, env: { ...usersEnvironment(), MUSTER_LAB: lab.layout.name, CDK_OUTDIR: 'cdk.out' } });
const muster = (...args) => within(project, 'npx', '--no-install', 'muster', ...args);
const installedIn = (folder, path) => join(folder, 'node_modules/cdk-muster', path);

async function synthesizedBy(folder, ...app) {
  await within(folder, 'node', ...app);
  const { template } = readStack(join(folder, 'cdk.out'));
  return Object.values(template.Resources).map(({ Type }) => Type);
}

beforeAll(async () => {
  repository = await repositoryIn(join(scratch, 'repository'));
  project = await install(await pack(repository), join(scratch, 'from-tarball'));
  writeFileSync(join(project, 'app.mjs'), EXAMPLE);
});

describe('the package', () => {
  it('has CDK as a peer, and no source to compile', () => {
    const { peerDependencies } = JSON.parse(readFileSync(installedIn(project, 'package.json'), 'utf8'));
    const files = readdirSync(installedIn(project, 'dist'), { recursive: true });

    expect(Object.keys(peerDependencies)).toEqual(PEERS);
    expect(files.filter((file) => /(?<!\.d)\.ts$/.test(file))).toEqual([]);
  });

  it('installs from a git address, and brings up a TypeScript app in CommonJS, with its types', async () => {
    const folder = await install(`git+file://${repository}`, join(scratch, 'from-git'));
    const misuse = "// @ts-expect-error\n() => cluster.addNodeGroup('wrong', { minSize: 'two' });\n";
    writeFileSync(join(folder, 'app.ts'), EXAMPLE + misuse);
    const options = ['--module', 'nodenext', '--strict', '--skipLibCheck'];

    await within(folder, join(checkoutRoot, 'node_modules/.bin/tsc'), ...options, 'app.ts');

    expect(readFileSync(join(folder, 'app.js'), 'utf8')).toContain('require("cdk-muster")');
    const labCommand = (...args) => within(folder, 'npx', '--no-install', 'muster', 'lab', ...args);
    await labCommand('down', '--force');
    await labCommand('up', '--light', '--app', 'node app.js');
    expect((await lab.settled()).nodes).toHaveLength(3);
  });

  it('has the command as one small file, which runs anywhere', async () => {
    const file = join(scratch, 'muster');
    cpSync(installedIn(project, 'dist/muster.cjs'), file);

    expect(await within(scratch, file, '--version')).toBe(await muster('--version'));
    expect(readFileSync(file).length).toBeLessThan(2e6);
  });

  it('synthesizes a cluster.yaml with no app of its own', async () => {
    cpSync(join(checkoutRoot, 'cluster.yaml'), join(project, 'cluster.yaml'));

    expect(await synthesizedBy(project, installedIn(project, 'dist/infra/app.js'))).toContain('Custom::MusterSpec');
  });
});

describe("a user's own app", () => {
  beforeEach(() => lab.showJournalOnFailure());

  it('comes up in the lab, with the feature flags of a new CDK project', async () => {
    const flags = readFileSync(join(project, 'node_modules/aws-cdk-lib/recommended-feature-flags.json'), 'utf8');
    writeFileSync(join(project, 'cdk.json'), `{ "context": ${flags} }`);
    await muster('lab', 'down', '--force');

    expect(await muster('lab', 'up', '--light', ...APP)).toContain('npx muster lab env');

    await lab.settled();
    const { cluster, nodes } = JSON.parse(await lab.run('muster', 'status', '--json'));
    expect([cluster, ...nodes.map(({ node }) => node)]).toEqual(['minimal', 'Ready', 'Ready', 'Ready']);
  });

  it('is deleted by lab down, which leaves no process or file', async () => {
    expect(processesOf(lab.layout)).toContain('kube-apiserver');

    await muster('lab', 'down');

    await eventually(() => expect(processesOf(lab.layout)).toEqual([]));
    expect(existsSync(lab.layout.folder)).toBe(false);
  });
});

describe('a project of "muster init", with the manual\'s pipeline,', () => {
  const folder = join(scratch, 'demo');
  const [recipe] = blocksOf('docs/tasks/run-from-a-pipeline.md', 'sh');
  const GRANT = `  - { role: "arn:aws:iam::123456789012:role/Team", accessPolicies: [{ policy: edit, namespaces: [team] }] }\n`;
  const edit = (change) =>
    writeFileSync(join(folder, 'cluster.yaml'), change(readFileSync(join(folder, 'cluster.yaml'), 'utf8')));
  const inProject = (script) => lab.try('sh', ['-c', `cd '${folder}'\n${script}`]);
  const teamBindings = async () =>
    (await lab.run('kubectl', 'get', 'rolebindings,clusterrolebindings', '-A', '-o', 'name')).match(
      /muster:role:Team.*/g,
    );

  beforeEach(() => lab.showJournalOnFailure());

  it('installs the copy of Muster that it carries', async () => {
    const admin = 'arn:aws:iam::123456789012:role/Admins';
    await muster('init', folder, '--kubernetes-version', NEWEST_PACKAGED_KUBERNETES, '--admin', admin);

    await within(folder, 'npm', 'install', '--prefer-offline', '--no-audit', '--no-fund');

    expect(await within(folder, 'npx', '--no-install', 'muster', '--version')).toBe(await muster('--version'));
    expect(readFileSync(join(folder, 'package.json'), 'utf8')).not.toContain(scratch);
  });

  it('creates the cluster only when that is approved', async () => {
    edit((text) => text + GRANT);
    await within(folder, 'npx', '--no-install', 'muster', 'lab', 'up', '--light', '--empty');
    expect(await inProject('cdk bootstrap')).toMatchObject({ code: 0 });

    expect(await inProject(recipe)).toMatchObject({ code: 2, stdout: expect.stringContaining('would create it') });
    expect(await lab.ask('stackNames')).toEqual(['CDKToolkit']);
    expect(await inProject(`APPROVED=yes\n${recipe}`)).toMatchObject({
      code: 0,
      stdout: expect.stringContaining('demo is settled'),
    });
    expect(await teamBindings()).toEqual(['muster:role:Team:edit', 'muster:role:Team']);
    expect(await inProject('muster diff --exit-code')).toMatchObject({ code: 0 });
  });

  it("deletes a removed grant's bindings, and keeps its namespace", async () => {
    edit((text) => text.replace(GRANT, ''));

    expect(await inProject(`APPROVED=yes\n${recipe}`)).toMatchObject({
      code: 0,
      stdout: expect.stringContaining('add-on access-team-'),
    });

    expect(await teamBindings()).toBeNull();
    expect((await lab.get('namespace', 'team')).status.phase).toBe('Active');
  });
});
