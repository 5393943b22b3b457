/** No acknowledged write is lost with the control plane's machines. */
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, beforeAll, beforeEach, describe, expect, it } from 'vitest';
import {
  expectNoWriteLost,
  killWhileWriting,
  loseQuorum,
  untilRestored,
} from '../scenarios/control-plane/durability.ts';
import { eventually, useLab } from '../support/lab.ts';
import { installTenant } from '../support/workloads/tenant.ts';

const ROUNDS = Array.from({ length: 20 }, (_, index) => index + 1);

const lab = useLab('test-durability');
const folder = mkdtempSync(join(tmpdir(), 'muster-'));
afterAll(() => rmSync(folder, { recursive: true }));

beforeAll(async () => {
  await lab.tryLab('down', '--force');
  const settings = { nodeGroups: { general: { minSize: 1 } }, timers: { apiDrain: '5s' } };
  await lab.lab('up', '--config', lab.config(settings, folder));
  await installTenant(lab, 'general');
});

beforeEach(() => lab.showJournalOnFailure());

describe('no write is lost when the machine that recovers is killed', () => {
  it('while it has the copies attached', () =>
    expectNoWriteLost(lab, async (writers, voters) => {
      const last = await killWhileWriting(lab, writers, voters);
      const restoring = await eventually(async () => {
        const command = (await lab.ask('commands')).find(({ script }) => script === 'restore');
        expect(command).toBeDefined();
        return command.invocations[0].instanceId;
      });
      await lab.ask('kill', { instanceIds: [restoring] });
      await untilRestored(writers, last);
      expect((await lab.status()).etcd.map(({ name }) => name)).not.toContain(restoring);
    }));

  it('after it has acknowledged writes of its own', () =>
    expectNoWriteLost(lab, async (writers, voters) => {
      await untilRestored(writers, await killWhileWriting(lab, writers, voters));
      const [first] = (await lab.status()).etcd.filter(({ isLeader }) => isLeader);
      await untilRestored(writers, await killWhileWriting(lab, writers, [first.name]));
    }));
});

describe.each(ROUNDS)('round %i: no write is lost when', () => {
  it('two of three are killed', () => loseQuorum(lab, 2));
  it('all three are killed', () => loseQuorum(lab, 3));
});

describe('at the end', () => {
  it("only the members' volumes are left once there is a later snapshot, and no call was denied", async () => {
    const { etcd } = await lab.settled();

    await eventually(async () => {
      await lab.run('muster', 'backup');
      const { etcdVolumes } = await lab.status();
      expect(etcdVolumes.map(({ instanceId }) => instanceId).sort()).toEqual(etcd.map(({ name }) => name).sort());
    });

    expect((await lab.aws('ec2', 'describe-snapshots', '--owner-ids', 'self')).Snapshots).toEqual([]);
    expect((await lab.journal()).filter(({ source }) => source === 'iam')).toEqual([]);
  });
});
