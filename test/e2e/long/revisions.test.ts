/** A deploy that fails in two ways, on the smallest cluster that can lose its control plane. */
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, beforeAll, beforeEach, expect, it } from 'vitest';
import { eventually, useLab } from '../support/lab.ts';
import { addWorkers, untilState } from '../support/workers.ts';

const BROKEN = { commands: { beforeJoin: ['exit 1'] }, kubelet: { maxPods: 7 } };
const BAD_IMAGE = 'ami-0badbad0badbad000';

const lab = useLab('test-revisions');
const folder = mkdtempSync(join(tmpdir(), 'muster-'));

function config(cluster = {}, workers = {}) {
  const groups = { controlPlane: { size: 1 }, nodeGroups: { general: { minSize: 1, joinDeadline: '2m', ...workers } } };
  return lab.config({ ...groups, kubelet: { maxPods: 50 }, timers: { apiDrain: '5s' }, ...cluster }, folder);
}

const controlPlanes = async () => (await lab.status()).nodes.filter(({ group }) => group === 'control-plane');

/** Returns the Node that the cluster was restored on. */
async function loseControlPlane() {
  const [{ id: lost }] = await controlPlanes();
  await lab.ask('kill', { instanceIds: [lost] });
  return eventually(async () => {
    const now = await controlPlanes();
    expect(now).toMatchObject([{ id: expect.not.stringContaining(lost), node: 'Ready' }]);
    expect((await lab.explain(now[0].id)).state).toBe('joined');
    return lab.get('node', now[0].id);
  });
}

beforeAll(async () => {
  await lab.tryLab('down', '--force');
  await lab.lab('up', '--config', config());
});
beforeEach(() => lab.showJournalOnFailure());
afterAll(() => rmSync(folder, { recursive: true }));

let unbooted;

it('a command that fails halts the rollout, and a recovery gets the last settings that worked', async () => {
  await lab.ask('addFault', { kind: 'broken-image', image: BAD_IMAGE });
  await lab.lab('deploy', '--config', config(BROKEN, { imageId: BAD_IMAGE }));
  // For the next test, so that its deadline passes meanwhile.
  [unbooted] = await addWorkers(lab);
  await eventually(async () => {
    const halted = { stage: 'halted', detail: expect.stringContaining('commands.beforeJoin[0]') };
    expect((await lab.status()).rollouts).toContainEqual(expect.objectContaining(halted));
    expect(await controlPlanes()).toHaveLength(1);
  });

  const restored = await loseControlPlane();

  expect(restored.status.capacity.pods).toBe('50');
});

it('once an image has failed to boot, a scale-out gets the last image and settings that worked', async () => {
  await untilState(lab, unbooted, 'abandoned');
  const { groups } = await lab.status();
  const oldImage = groups.find(({ name }) => name === 'control-plane').image.id;

  await eventually(async () => {
    const { items } = await lab.get('nodes', '-l', `muster/group=general,muster/image=${oldImage}`);
    expect(items.map(({ status }) => status.capacity.pods)).toEqual(['50']);
    expect((await lab.explain(items[0].metadata.name)).state).toBe('joined');
  });
});

it('the first settings then replace no node, and no function was ever denied a call', async () => {
  const before = (await lab.status()).nodes.flatMap(({ id }) => (id === unbooted ? [] : id));

  await lab.lab('deploy', '--config', config());

  expect((await lab.settled()).nodes.map(({ id }) => id)).toEqual(before);
  expect((await lab.journal()).filter(({ source }) => source === 'iam')).toEqual([]);
});
