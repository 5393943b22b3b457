import { describe, expect, it } from 'vitest';
import { DAY, MINUTE, SECOND } from '../../../../shared/core/clock.ts';
import { awaitBackoff } from '../../../../shared/nodes/join/backoff.ts';
import { apiError } from '../../kubernetes/store.ts';
import { roll } from '../../operator.ts';
import { outcome, waits } from '../../world/actual-state.ts';
import { statusOf } from '../../world/status.ts';
import {
  aCluster,
  anAccount,
  CONTROL_PLANE,
  failing,
  firstInService,
  recordCalls,
  WORKERS,
} from '../support/cluster.ts';

/** While `refusal.isOn`, that one call to Kubernetes is refused. */
function refusing(method, message) {
  const refusal = { isOn: false, count: 0 };
  const refuse = () => {
    refusal.count++;
    return Promise.reject(apiError(403, message));
  };
  const clients = (real) => ({
    ...real,
    kubernetes: (host) =>
      new Proxy(real.kubernetes(host), { get: (api, name) => (refusal.isOn && name === method ? refuse : api[name]) }),
  });
  return { refusal, alter: { clients } };
}

describe('an action that keeps failing', () => {
  it('is tried once a minute in the end, and shows its error', async () => {
    const simulation = await aCluster({ controlPlanes: 3 });
    let tries = 0;
    const end = simulation.wire.intercept(({ name }) =>
      name === 'etcd.removeMember' && ++tries ? 'refused' : undefined,
    );
    const id = firstInService(simulation, CONTROL_PLANE);
    simulation.kill(id);
    await simulation.until('the removal is refused', () => tries > 0);
    const since = simulation.clock.now();
    await simulation.runFor(20 * MINUTE);

    expect(tries).toBeLessThan(60);
    const wait = waits(simulation).find(({ reason }) => reason === 'action-failed');
    expect(wait).toMatchObject({ subject: id, detail: 'remove-member failed: connection reset' });
    expect(wait.since - since).toBeLessThan(SECOND);
    end();
    await simulation.settle();
  });

  it.each([
    ['writeSecret', 'exceeded quota: secrets', 'send-join'],
    ['decide', 'denied by policy', 'approve-request'],
  ])('is the reason for which a join is given up: %s', async (method, message, action) => {
    const { refusal, alter } = refusing(method, message);
    const simulation = await aCluster({ alter });
    refusal.isOn = true;
    simulation.scale(1);
    const result = () => outcome(simulation, 'join', simulation.hosts.of(WORKERS)[0]?.id);
    await simulation.until('it is given up', result);

    expect(result().reason).toContain(`${action} failed: Kubernetes answered 403: ${message}`);
    expect(result().reason).not.toContain('SSM');
    expect(refusal.count).toBeLessThan(70);
  });
});

describe('joins that keep failing', () => {
  it('come further and further apart, say why, and go on at once when asked', async () => {
    const simulation = await aCluster();
    simulation.hosts.profileOf = () => failing('prepare');
    simulation.scale(1);
    const backoff = () => waits(simulation).find(({ reason }) => reason === 'join-backoff');
    await simulation.until('one has long to wait', () => backoff()?.deadline > simulation.clock.now() + 30 * SECOND);
    expect(backoff().detail).toMatch(/^\d joins in a row have failed .* because prepare failed on attempt 3/);

    simulation.hosts.profileOf = () => undefined;
    roll(simulation, WORKERS, 'retry');
    await simulation.until('its turn comes', () => !backoff(), 10 * SECOND);
    await simulation.settle();
  });

  it('leave enough secret versions for a control-plane node to join after the fix', () => {
    const record = { instanceId: 'i-1', group: CONTROL_PLANE, role: CONTROL_PLANE };
    let inARow = 0;
    for (let now = 0; now < DAY; inARow++) {
      const unresolvedFailures = [{ group: CONTROL_PLANE, at: now, inARow }];
      now = awaitBackoff({ now, init: { state: 'done' }, unresolvedFailures }, record)?.dueAt ?? now;
    }

    expect(2 * inARow).toBeLessThanOrEqual(70);
  });
});

describe('heartbeats', () => {
  it('of instances that launched together are spread', async () => {
    const simulation = anAccount({ settings: { nodeGroups: { general: { maxSize: 40 } } } });
    const heartbeats = recordCalls(simulation, 'autoscaling.RecordLifecycleActionHeartbeat');
    for (const group of simulation.spec.groups.filter(({ role }) => role === 'worker'))
      simulation.account.putGroup(group);
    simulation.scale(40);
    await simulation.runFor(11 * MINUTE);

    const bySecond = Map.groupBy(heartbeats, ({ at }) => Math.floor(at / SECOND));
    expect(heartbeats.length).toBeGreaterThanOrEqual(40);
    expect(Math.max(...[...bySecond.values()].map(({ length }) => length))).toBeLessThanOrEqual(10);
  });
});

describe('a group that cannot launch', () => {
  it("has Auto Scaling's own error in the status at once", async () => {
    const simulation = await aCluster();
    simulation.cloud.faults.add({ kind: 'no-capacity' });
    simulation.scale(1);
    await simulation.runFor(5 * SECOND);
    expect((await statusOf(simulation)).problems).toEqual([
      expect.stringMatching(/^group general cannot launch: .*capacity/),
    ]);

    simulation.cloud.faults.clear('no-capacity');
    await simulation.settle();
    expect((await statusOf(simulation)).problems).toEqual([]);
  });
});
