import { expect, it } from 'vitest';
import { renderStatus } from '../../../cli/render-status.ts';
import { statusOf } from '../../../functions/viewer/status/status.ts';
import { MINUTE } from '../../../shared/core/clock.ts';
import { aView, now } from './a-view.ts';

it('tells how to give a node of the first release its volume', () => {
  const view = aView();
  const { warnings, isHealthy } = statusOf({
    ...view,
    machines: view.machines.map((each) => ({ ...each, mounts: [] })),
  });

  expect(statusOf(view).warnings).toEqual([]);
  expect(warnings).toEqual([expect.stringMatching(/^etcd's data is lost with i-0 .*"muster roll control-plane"/)]);
  expect(isHealthy).toBe(true);
});

it('says what a recovery without a majority restored, what may be lost, and which volumes are left', () => {
  const view = aView();
  const restored = { at: now, snapshotId: '', volumeIds: ['vol-1'], mayHaveLostSince: now - 10 * MINUTE };
  const recovery = {
    epoch: 1,
    startedAt: now - MINUTE,
    cause: 'a loss',
    refused: ['vol-2'],
    keptVolumes: ['vol-2'],
    restored,
  };
  const etcdVolumes = [
    ...view.etcdVolumes,
    { id: 'vol-2', zone: 'b', instanceId: 'i-2' },
    { id: 'vol-3', zone: 'c', instanceId: 'i-3' },
    { id: 'vol-4', zone: 'c' },
  ];

  const status = statusOf({ ...view, init: { ...view.init, recovery }, etcdVolumes });
  const text = renderStatus(status);

  expect(status.etcdVolumes.map(({ state }) => state)).toEqual(['attached', 'kept', 'detached', 'unknown']);
  expect(status.warnings).toEqual([expect.stringContaining('keeps vol-2'), expect.stringContaining('has left vol-4')]);
  expect(text).toContain('refused volume vol-2, which cannot be read');
  expect(text).toContain("restored from etcd's volume vol-1");
  expect(text).toContain('writes made between 1970-01-01T16:30:00.000Z and 1970-01-01T16:39:00.000Z may be lost');
});
