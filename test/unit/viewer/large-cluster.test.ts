import { describe, expect, it } from 'vitest';
import { statusOf } from '../../../functions/viewer/status/status.ts';
import { openReport } from '../../../shared/controller/report.ts';
import { WAIT_REASONS } from '../../../shared/core/wait-reasons.ts';
import { reports } from '../../../shared/store/table/reports.ts';
import { memoryTable } from '../../simulation/world/aws/table.ts';
import { aView, now } from './a-view.ts';

const IDS = Array.from({ length: 5000 }, (_, at) => `i-${at.toString(16).padStart(17, '0')}`);
const bytesOf = (value) => Buffer.byteLength(JSON.stringify(value));

async function reportOf(waits) {
  const { table } = memoryTable();
  const pass = { table, save: (...writes) => table.write(writes), clock: { now: () => now } };
  const report = await openReport('reconcile', pass, { info() {}, warn: expect.unreachable });
  report.recordWaits(waits);
  await report.publish({ isLast: true });
  return reports.get(table, 'reconcile');
}

function aLargeView(instance = {}) {
  const view = aView();
  const [group, node, machine] = [view.groups[1], view.nodes[1], view.machines[1]];
  const placed = { awsGroup: 'g'.repeat(100), zone: 'ap-southeast-2a', type: 'm7i-flex.2xlarge', ...instance };
  group.instances = IDS.map((id) => ({ ...group.instances[0], id, ...placed }));
  view.nodes.splice(1, 1, ...IDS.map((name) => ({ ...node, name, providerId: `aws:///${placed.zone}/${name}` })));
  view.machines.splice(1, 1, ...IDS.map((id) => ({ ...machine, id })));
  return view;
}

describe("a lane's report of 5,000 waits", () => {
  it('takes under half an item, with every reason and in any script', async () => {
    const reasonAt = (at) => WAIT_REASONS[at % WAIT_REASONS.length];
    const report = await reportOf(
      IDS.map((subject, at) => ({ subject, reason: reasonAt(at), detail: '語'.repeat(900) })),
    );

    expect(report.pendingAlarms).toHaveLength(WAIT_REASONS.length);
    expect(bytesOf(report)).toBeLessThan(200_000);
  });

  it('keeps the one with another reason', async () => {
    const queued = IDS.map((subject) => ({ subject, reason: 'replacement-pending', detail: 'its turn has not come' }));
    const { waits } = await reportOf([...queued, { subject: 'cluster', reason: 'action-failed', detail: 'denied' }]);

    expect(waits).toHaveLength(200);
    expect(waits.at(-1).detail).toBe('denied');
  });
});

describe('the status of 5,000 workers', () => {
  it("fits Lambda's answer when everything is wrong with each", async () => {
    const view = aLargeView({ isProtected: true });
    const trouble = { isReady: false, isLowOnDisk: true, isDeleting: true, finalizers: ['example.com/keep'] };
    for (const node of view.nodes) Object.assign(node, trouble, { annotations: { 'muster/settings-hash': 'old' } });
    for (const machine of view.machines) machine.cluster = undefined;
    const by = 'arn:aws:sts::123456789012:assumed-role/AWSReservedSSO_Admin_0123456789abcdef/someone@example.com';
    view.replaceRequests = IDS.map((instanceId) => ({ instanceId, group: 'general', at: now, by }));
    const full = await reportOf(IDS.map((subject) => ({ subject, reason: 'action-failed', detail: 'x'.repeat(900) })));
    view.reports = view.reports.map(({ lane }) => ({ ...full, lane }));
    const status = statusOf(view);

    expect(status.nodes.filter(({ isOutdated }) => isOutdated)).toHaveLength(5001);
    expect(status.problems).toContain('and 4901 more like that');
    expect(bytesOf(status)).toBeLessThan(4_000_000);
  });

  it('does not tell a person to end the Standby of a rollout whose waits are not all reported', async () => {
    const view = aLargeView({ state: 'Standby' });
    expect(statusOf(view).pending.join()).toContain('exit-standby');

    view.reports = [await reportOf(IDS.map((subject) => ({ subject, reason: 'replacement-pending', detail: '' })))];
    expect(statusOf(view).pending.join()).not.toContain('exit-standby');
    expect(statusOf(view).warnings).toContain(
      'the reconcile function reports only 200 of its waits: its log has them all',
    );
  });
});
