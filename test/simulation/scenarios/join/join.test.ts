import { describe, expect, it } from 'vitest';
import { DAY, MINUTE, SECOND } from '../../../../shared/core/clock.ts';
import { UNKNOWN_INSTANCE } from '../../kubernetes/signing-requests.ts';
import { inService, lifecycleRecords, outcome, stateOf } from '../../world/actual-state.ts';
import type { HostProfile } from '../../world/hosts.ts';
import {
  aCluster,
  FAILING_ONCE_REGISTERED,
  failing,
  givenLaunch,
  launched,
  nodeOf,
  reasonsOf,
  recordCalls,
  scriptsRun,
  taking,
  tokens,
  WORKERS,
} from '../support/cluster.ts';

async function aLaunchOf(profile: HostProfile, workers = 1) {
  const simulation = await aCluster();
  givenLaunch(simulation, WORKERS, 0, profile);
  simulation.scale(workers);
  await simulation.runFor(SECOND);
  return { simulation, worker: launched(simulation, WORKERS) };
}

describe('a launching worker', () => {
  it('gets CONTINUE only once its Node is Ready, and its token is gone by then', async () => {
    const { simulation, worker } = await aLaunchOf(taking(3 * MINUTE, 'ready'));
    await simulation.until('it has a token', () => tokens(simulation).includes(worker.id));
    await simulation.runFor(2 * MINUTE);
    expect(stateOf(simulation, worker.id)).toBe('Pending:Wait');
    expect(reasonsOf(simulation, worker.id)).toEqual(['node-not-ready']);

    await simulation.until('it is in service', () => stateOf(simulation, worker.id) === 'InService');
    expect(nodeOf(simulation, worker.id)).toMatchObject({
      isReady: true,
      providerId: `aws:///us-east-1a/${worker.id}`,
      labels: { 'muster/group': WORKERS, 'topology.kubernetes.io/zone': 'us-east-1a' },
    });
    expect(tokens(simulation)).toEqual([]);
    const requesters = simulation.cluster.store.requests.list().map(({ requester }) => requester);
    expect(requesters.filter((name) => name.startsWith('system:bootstrap:'))).toEqual([]);
  });

  it('is on record with its deadline before its first script is sent', async () => {
    const simulation = await aCluster();
    givenLaunch(simulation, WORKERS, 0, taking(0, 'boot'));
    const recorded: unknown[] = [];
    simulation.wire.onWrite(({ name }) => name === 'ssm.SendCommand' && recorded.push(...lifecycleRecords(simulation)));
    simulation.scale(1);
    await simulation.settle();
    expect(recorded).toMatchObject([{ deadline: expect.any(Number) }, { attempt: { tokenId: expect.any(String) } }]);
  });

  it('is wiped, and loses its Node and token, before it tries again', async () => {
    const { simulation, worker } = await aLaunchOf(FAILING_ONCE_REGISTERED);
    await simulation.until('it registers', () => nodeOf(simulation, worker.id));
    const first = nodeOf(simulation, worker.id);
    const minted = recordCalls(simulation, 'kubernetes.writeSecret');
    await simulation.settle();
    expect(scriptsRun(worker)).toEqual(['prepare', 'join', 'prepare', 'join']);
    expect(nodeOf(simulation, worker.id)?.uid).not.toBe(first?.uid);
    expect(minted).toHaveLength(1);
  });

  it('loses a Node that its wiped kubelet had registered, and never reported on', async () => {
    const { simulation, worker } = await aLaunchOf(FAILING_ONCE_REGISTERED);
    simulation.hosts.listeners.push(() => {
      simulation.network.isApiDown ||= worker.actions.length === 0;
    });
    await simulation.until('it is wiped', () => worker.machine.runs[2]?.result);
    const first = nodeOf(simulation, worker.id);
    expect(first?.condition).toBe('');
    simulation.network.isApiDown = false;
    await simulation.settle();
    expect(nodeOf(simulation, worker.id)?.uid).not.toBe(first?.uid);
  });

  it("is abandoned after three attempts, with the end of kubeadm's output", async () => {
    const { simulation, worker } = await aLaunchOf(failing('preflight'));
    await simulation.settle();
    expect(outcome(simulation, 'join', worker.id)).toMatchObject({
      result: 'abandoned',
      reason: 'kubeadm join failed on attempt 3',
      output: expect.stringContaining('error execution phase preflight'),
    });
  });

  it('stops at a Node of its name that belongs to something else, which is never touched', async () => {
    const { simulation, worker } = await aLaunchOf({});
    const foreign = simulation.addForeignNode(worker.id);
    await simulation.settle();
    expect(outcome(simulation, 'join', worker.id)?.reason).toContain('already exists and belongs to metal://rack-7');
    expect(scriptsRun(worker)).toEqual([]);
    expect(nodeOf(simulation, worker.id)).toBe(foreign);
  });

  it("cannot use its token to get another node's certificate", async () => {
    const { simulation, worker } = await aLaunchOf({ impersonates: UNKNOWN_INSTANCE });
    await simulation.settle();
    expect(outcome(simulation, 'join', worker.id)?.output).toContain('denied');
    expect(worker.actions).toEqual([]);
  });

  it.each([true, false])('leaves nothing when it misses its deadline (terminate hook: %s)', async (hasHook) => {
    const { simulation, worker } = await aLaunchOf(failing('ready'));
    if (!hasHook) simulation.cloud.faults.add({ kind: 'no-hook-after-abandon' });
    await simulation.runFor(10 * MINUTE);
    expect(worker.isOn).toBe(true);
    await simulation.until('it is off', () => !worker.isOn, 20 * SECOND);
    await simulation.settle();
    expect(outcome(simulation, 'join', worker.id)?.reason).toMatch(/did not join within 10m: its Node is not Ready/);
    expect(nodeOf(simulation, worker.id)).toBeUndefined();
  });

  it('holds up no other when its script hangs', async () => {
    const { simulation, worker } = await aLaunchOf(taking(DAY, 'prepare'), 4);
    await simulation.until('the others serve', () => inService(simulation, WORKERS).length === 3, MINUTE);
    expect(stateOf(simulation, worker.id)).toBe('Pending:Wait');
    await simulation.settle();
    expect(outcome(simulation, 'join', worker.id)?.output).toContain('stopped at the deadline');
  });

  it('is not abandoned because the functions cannot reach the API', async () => {
    const { simulation, worker } = await aLaunchOf(taking(MINUTE, 'ready'));
    await simulation.until('it registers', () => nodeOf(simulation, worker.id));
    const end = simulation.wire.intercept(({ service }) => (service === 'kubernetes' ? 'refused' : undefined));
    await simulation.runFor(15 * MINUTE);
    end();
    await simulation.settle();
    expect(inService(simulation, WORKERS)).toEqual([worker.id]);
  });

  it('has its hook ended when it dies while an answer leaves it out', async () => {
    const { simulation, worker } = await aLaunchOf(taking(DAY, 'prepare'));
    await simulation.runFor(MINUTE);
    simulation.unlisted.add(worker.id);
    simulation.kill(worker.id);
    await simulation.until('its join is closed', () => outcome(simulation, 'join', worker.id));
    simulation.unlisted.clear();
    await simulation.settle(3 * MINUTE);
  });

  it('joins once when its agent registers six minutes late', async () => {
    const { simulation, worker } = await aLaunchOf({});
    simulation.cloud.faults.add({ kind: 'slow-agent', delay: 6 * MINUTE });
    await simulation.runFor(5 * MINUTE);
    expect(reasonsOf(simulation, worker.id)).toEqual(['agent-offline']);
    await simulation.settle();
    expect(scriptsRun(worker)).toEqual(['prepare', 'join']);
    expect(inService(simulation, WORKERS)).toEqual([worker.id]);
  });

  it('is abandoned with a reason that names SSM when its agent never registers', async () => {
    const { simulation, worker } = await aLaunchOf({});
    simulation.cloud.faults.add({ kind: 'slow-agent', delay: DAY, count: 1 });
    await simulation.settle();
    expect(outcome(simulation, 'join', worker.id)).toMatchObject({
      result: 'abandoned',
      reason: expect.stringMatching(/SSM agent has not registered.*hibernating/),
    });
  });

  it('has its whole deadline after an agent that hibernated for five minutes', async () => {
    const { simulation, worker } = await aLaunchOf(taking(6 * MINUTE, 'prepare'));
    simulation.cloud.faults.add({ kind: 'slow-agent', delay: 5 * MINUTE, count: 1 });
    await simulation.settle();
    expect(inService(simulation, WORKERS)).toEqual([worker.id]);
  });

  it('gets no longer for a retry whose agent was only waiting its turn to be asked about', async () => {
    const stages = { prepare: 100 * SECOND, preflight: 'fails' };
    const { simulation, worker } = await aLaunchOf({ profile: (stage) => stages[stage] });
    await simulation.runFor(30 * SECOND);
    simulation.cloud.faults.add({ kind: 'drop-events' });
    simulation.cloud.faults.add({ kind: 'slow-agent', delay: 20 * MINUTE });
    await simulation.runFor(2 * MINUTE);
    simulation.scale(120);
    await simulation.until('it is given up', () => outcome(simulation, 'join', worker.id), 10 * MINUTE);

    const texts = outcome(simulation, 'join', worker.id).timeline.map(({ text }) => text);
    expect(texts).toContainEqual(expect.stringContaining('sent prepare (attempt 3'));
    expect(texts).not.toContainEqual(expect.stringContaining('registered late'));
  });

  it('gets a token minted for its attempt, in an old cluster and after a wait longer than a token lives', async () => {
    const simulation = await aCluster({ settings: { timers: { joinDeadline: '40m' } } });
    await simulation.runFor(180 * MINUTE);
    simulation.cloud.faults.add({ kind: 'slow-agent', delay: 20 * MINUTE });
    simulation.scale(1);
    await simulation.runFor(20 * MINUTE);
    expect(tokens(simulation)).toEqual([]);
    await simulation.settle();
    expect(scriptsRun(launched(simulation, WORKERS))).toEqual(['prepare', 'join']);
  });
});

describe('200 workers with slow boots and throttled APIs', () => {
  it('all join, in few commands, each with a token minted as its join is sent', async () => {
    const simulation = await aCluster();
    simulation.hosts.profileOf = ({ index }) => taking(MINUTE + (index % 8) * 30 * SECOND, 'boot');
    simulation.cloud.faults.add({ kind: 'throttle', rate: 0.3 });
    const minted = recordCalls(simulation, 'kubernetes.writeSecret');
    simulation.scale(200);
    await simulation.settle();

    expect(simulation.hosts.of(WORKERS)).toHaveLength(200);
    const commands = simulation.cloud.runCommand.history();
    expect(commands.length).toBeLessThan(100);
    for (const { invocations, requestedAt } of commands.filter(({ documentName }) => documentName === 'join')) {
      for (const { instanceId } of invocations) {
        const mint = minted.findLast(({ args, at }) => at <= requestedAt && JSON.stringify(args).includes(instanceId));
        expect(requestedAt - (mint?.at ?? 0)).toBeLessThan(15 * SECOND);
      }
    }
    simulation.scale(0);
    await simulation.settle();
  });
});

describe('a burst of workers', () => {
  it('costs the control-plane lane no pass', async () => {
    const simulation = await aCluster();
    await simulation.runFor(5 * MINUTE);
    simulation.hosts.profileOf = ({ index }) => taking(index * 2 * SECOND, 'prepare');
    const leases = recordCalls(simulation, 'leases.acquire');
    simulation.scale(15);
    await simulation.runFor(2 * MINUTE);
    expect(inService(simulation, WORKERS)).toHaveLength(15);
    // Those of the schedule.
    expect(leases.filter(({ process }) => process.lane === 'control-plane')).toHaveLength(2);
  });

  it('is sent its joins over several passes, so that the first are approved meanwhile', async () => {
    const simulation = await aCluster();
    const end = simulation.wire.intercept(({ name }) => (name === 'kubernetes.readSecret' ? 'refused' : undefined));
    simulation.scale(120);
    await simulation.until(
      'all are prepared',
      () => lifecycleRecords(simulation).filter(({ attempt }) => attempt.recipient).length === 120,
    );
    const passes = [];
    simulation.passListeners.push((lane) => lane === 'join' && passes.push(0));
    simulation.wire.intercept(({ name }) => {
      if (name === 'kubernetes.writeSecret') passes.push((passes.pop() ?? 0) + 1);
      return undefined;
    });
    end();
    await simulation.until('all have a token', () => passes.reduce((sum, count) => sum + count, 0) >= 120);
    expect(Math.max(...passes)).toBeLessThanOrEqual(100);
  });
});

describe('a worker that entered service with no hook', () => {
  it('is joined all the same', async () => {
    const simulation = await aCluster();
    const id = simulation.cloud.autoScaling.attachInstance(WORKERS);
    await simulation.settle();
    expect(outcome(simulation, 'join', id)?.result).toBe('joined');
  });

  it('is terminated, with the reason, when a foreign Node has its name', async () => {
    const simulation = await aCluster();
    const id = simulation.cloud.autoScaling.attachInstance(WORKERS);
    simulation.addForeignNode(id);
    await simulation.settle();
    expect(outcome(simulation, 'join', id)?.reason).toContain('already exists');
  });

  it('is not given up because one answer leaves it out, however long it has waited', async () => {
    const simulation = await aCluster({ settings: { timers: { hookTimeout: '1m' } } });
    simulation.cloud.faults.add({ kind: 'slow-agent', delay: 5 * MINUTE });
    const id = simulation.cloud.autoScaling.attachInstance(WORKERS);
    await simulation.runFor(3 * MINUTE);
    simulation.unlisted.add(id);
    await simulation.runFor(MINUTE);
    simulation.unlisted.clear();
    await simulation.settle();
    expect(outcome(simulation, 'join', id)?.result).toBe('joined');
  });
});

describe('a group with a startup taint', () => {
  it("has a worker's hook held until the taint is removed, for as long as the group's own deadline", async () => {
    const startupTaints = [{ key: 'example.com/driver', effect: 'NoSchedule' }];
    const general = { minSize: 0, maxSize: 1, joinDeadline: '12m', startupTaints };
    const simulation = await aCluster({ settings: { nodeGroups: { general } } });
    const isReady = (index) => nodeOf(simulation, simulation.hosts.of(WORKERS)[index]?.id)?.isReady;

    simulation.scale(1);
    await simulation.until('a second is Ready', () => isReady(1));
    const second = nodeOf(simulation, launched(simulation, WORKERS, 1).id);
    simulation.cluster.store.nodes.put({ ...second, taints: [] });
    await simulation.settle();

    expect(outcome(simulation, 'join', launched(simulation, WORKERS).id).reason).toBe(
      'it did not join within 12m: nothing has removed its startup taint example.com/driver:NoSchedule yet',
    );
    expect(inService(simulation, WORKERS)).toEqual([second.name]);
  });
});
