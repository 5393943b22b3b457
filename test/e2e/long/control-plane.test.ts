/** Changes and failures of one control plane, in order, while a client keeps writing. */

import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, beforeAll, beforeEach, describe, expect, it } from 'vitest';
import { quorumLoss } from '../scenarios/control-plane/quorum-loss.ts';
import { controlPlaneReplacement } from '../scenarios/control-plane/replacement.ts';
import { restores } from '../scenarios/control-plane/restores.ts';
import { OLD_VERSION } from '../scenarios/control-plane/upgrade.ts';
import { deadWebhook } from '../scenarios/nodes/admission.ts';
import { useLab } from '../support/lab.ts';
import { expectNoFailedRequests } from '../support/workloads/availability.ts';
import { installTenant } from '../support/workloads/tenant.ts';
import { startWriter } from '../support/workloads/writer.ts';

const lab = useLab('test-control-plane');
const folder = mkdtempSync(join(tmpdir(), 'muster-'));
const day = {
  writer: undefined,
  version: OLD_VERSION,
  sized: (size) =>
    lab.config(
      {
        kubernetesVersion: day.version,
        controlPlane: { size },
        nodeGroups: { general: { minSize: 2 } },
        // No snapshot is scheduled, so that each test knows which is the newest.
        timers: { apiDrain: '5s', backupInterval: '1d' },
      },
      folder,
    ),
};

beforeAll(async () => {
  await lab.tryLab('down', '--force');
  await lab.lab('up', '--config', day.sized(1));
  await installTenant(lab, 'general');
  day.writer = startWriter(lab);
});

beforeEach(async () => {
  lab.showJournalOnFailure();
  await lab.ask('clearFaults', {});
  day.writer.forget();
});

afterAll(async () => {
  await day.writer?.stop();
  rmSync(folder, { recursive: true });
});

describe('a control plane', () => controlPlaneReplacement(lab, day));
describe('a control plane that has lost its quorum', () => quorumLoss(lab, day));

describe('a control plane that is shrunk from 3 to 1 by a deploy', () => {
  it('fails no request', () =>
    expectNoFailedRequests(lab, day.writer, async () => {
      await lab.lab('deploy', '--config', day.sized(1));
      expect((await lab.settled()).etcd).toHaveLength(1);
    }));

  it('is restored to an older snapshot when asked, and what it replaced is kept', async () => {
    const { snapshot } = JSON.parse(await lab.run('muster', 'backup', '--json'));
    await lab.run('kubectl', 'create', 'configmap', 'a-mistake');

    await lab.run('muster', 'restore', snapshot.id, '--yes');
    await lab.settled();

    expect((await lab.try('kubectl', ['get', 'configmap', 'a-mistake'])).stderr).toContain('NotFound');
    const { snapshots } = JSON.parse(await lab.run('muster', 'backup', 'list', '--json'));
    const between = snapshots.filter(
      ({ revision }) => revision > snapshot.revision && revision < snapshot.revision + 1e5,
    );
    expect(between).toHaveLength(1);
  });
});

describe('a control plane under a fail-closed webhook whose backend is down', () => deadWebhook(lab, day));

describe('a control plane of one', () => restores(lab));

describe('at the end', () => {
  it('no function was ever denied a call, and no signed address was shown', async () => {
    const journal = await lab.journal();
    expect(journal.filter(({ source, text }) => source === 'iam' || text.includes('X-Amz-Signature'))).toEqual([]);
  });
});
