/** A group with a role, volumes, tags and references, from a CDK app, on real machines. */
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, it } from 'vitest';
import { checkoutRoot } from '../../../lab/tools/paths.ts';
import { eventually, useLab } from '../support/lab.ts';
import { deleteStack } from '../support/stacks.ts';

const HOSTILE = `it's "a" $(touch /owned) \`touch /owned\`\ntouch /owned`;
const PATHS = ['/data/my-files', '/var/lib/containerd', '/var/lib/kubelet'];

const lab = useLab('test-node-groups');
const folder = mkdtempSync(join(tmpdir(), 'muster-'));
afterAll(() => rmSync(folder, { recursive: true }));

function app({ note = HOSTILE, team = 'data', isOpen = false } = {}) {
  const file = join(folder, 'app.cjs');
  const source = `
    const load = require('node:module').createRequire('${checkoutRoot}/');
    const { App, CfnMapping, Stack, aws_ec2: ec2, aws_iam: iam, aws_s3: s3 } = load('aws-cdk-lib');
    const stack = new Stack(new App(), 'Groups');
    const { KubeadmCluster } = load('./infra/index.ts');
    const cluster = new KubeadmCluster(stack, 'Cluster', { clusterName: 'groups', kubernetesVersion: '1.34.3', controlPlane: { size: 1 } });
    const { bucketName } = new s3.Bucket(stack, 'Files');
    const note = new CfnMapping(stack, 'Notes', { mapping: { a: { b: ${JSON.stringify(note)} } } }).findInMap('a', 'b');
    const group = cluster.addNodeGroup('data', {
      minSize: 2,
      capacityType: 'spot',
      onDemandBase: 1,
      nodeRole: new iam.Role(stack, 'Role', { assumedBy: new iam.ServicePrincipal('ec2.amazonaws.com') }),
      tags: { team: '${team}' },
      labels: { bucket: bucketName },
      volumes: ${JSON.stringify(PATHS)}.map((mountPath) => ({ mountPath, size: 4 })),
      commands: { beforeInstall: ['printf %s "' + note + '" >/data/my-files/note'] },
    });
    if (${isOpen}) group.connections.allowFrom(cluster, ec2.Port.tcp(22));`;
  writeFileSync(file, source);
  return ['--app', `${process.execPath} ${file}`];
}

const workers = async () => (await lab.get('nodes', '-l', 'muster/group=data')).items.map(({ metadata }) => metadata);
const names = async () => (await workers()).map(({ name }) => name);

async function expectMounted(id, note = HOSTILE) {
  const mounts = await lab.onMachine(id, `for path in ${PATHS.join(' ')}; do findmnt -no SOURCE,FSTYPE -M $path; done`);
  expect(new Set(mounts.trim().split('\n')).size).toBe(PATHS.length);
  expect(mounts).toMatch(/^(\/dev\/loop\d+ +ext4\n)+$/);
  expect(await lab.onMachine(id, '[[ ! -e /owned ]]; cat /data/my-files/note')).toBe(note);
}

beforeAll(() => lab.lab('up', ...app()), 20 * 60_000);

it('its nodes run from their volumes, and have their labels', async () => {
  const nodes = await workers();
  const { Buckets } = await lab.aws('s3api', 'list-buckets');

  for (const { name } of nodes) await expectMounted(name);
  expect(nodes.map(({ labels }) => labels['eks.amazonaws.com/capacityType']).sort()).toEqual(['ON_DEMAND', 'SPOT']);
  expect(Buckets.map(({ Name }) => Name)).toContain(nodes[0].labels.bucket);
  const { Volumes } = await lab.aws('ec2', 'describe-volumes', '--filters', 'Name=tag:team,Values=data');
  expect(Volumes.map(({ Encrypted }) => Encrypted)).toEqual(Array(8).fill(true));
});

it('a node has its volumes, with their files, after a reboot', async () => {
  const [id] = await names();
  const before = await lab.ask('pidOf', { instanceId: id });
  await lab.aws('ec2', 'reboot-instances', '--instance-ids', id);
  await eventually(async () => {
    expect(await lab.ask('pidOf', { instanceId: id })).not.toBe(before);
    await lab.onMachine(id, 'systemctl is-active kubelet; ctr -n k8s.io tasks list | grep RUNNING');
  });

  await expectMounted(id);
  await lab.settled();
});

it('a new rule reaches its running nodes and no others, and neither that nor a tag replaces one', async () => {
  const before = await names();
  const { items } = await lab.get('nodes');
  const [controlPlane] = items.filter(({ metadata }) => !before.includes(metadata.name));
  const [worker] = items.filter(({ metadata }) => metadata.name === before[0]);
  const reaches = (from, to) =>
    lab.onMachine(from.metadata.name, `curl -so /dev/null -m 2 ${to.status.addresses[0].address}:22 || echo -n $?`);
  const [REFUSED, DROPPED] = ['7', '28'];
  expect(await reaches(controlPlane, worker)).toBe(DROPPED);

  const changed = app({ team: 'other', isOpen: true });
  expect(await lab.run('bin/muster', 'diff', ...changed)).toContain('would replace no node');
  await lab.lab('deploy', ...changed);
  await lab.settled();

  expect([await reaches(controlPlane, worker), await reaches(worker, controlPlane)]).toEqual([REFUSED, DROPPED]);
  expect(await names()).toEqual(before);
});

it("a reference's new value replaces its nodes", async () => {
  const before = await names();
  await lab.lab('deploy', ...app({ note: 'another note' }));
  await eventually(async () => expect((await names()).filter((name) => before.includes(name))).toEqual([]));
  await lab.settled();

  for (const id of await names()) await expectMounted(id, 'another note');
  expect((await workers()).map(({ labels }) => labels['eks.amazonaws.com/capacityType']).sort()).toEqual([
    'ON_DEMAND',
    'SPOT',
  ]);
  expect((await lab.journal()).filter(({ source }) => source === 'iam')).toEqual([]);
});

it('its stack can be deleted', () => deleteStack(lab, 'Groups'));
