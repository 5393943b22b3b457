import { describe, expect, it } from 'vitest';
import { MINUTE, SECOND } from '../../../../shared/core/clock.ts';
import { API_HOST } from '../../kubernetes/network.ts';
import { pause, replace, resume } from '../../operator.ts';
import { inService, outcome, stateOf, targets } from '../../world/actual-state.ts';
import {
  aCluster,
  anAccount,
  CONTROL_PLANE,
  failing,
  failNextCall,
  givenLaunch,
  launched,
  memberNames,
  reasonsOf,
  recordCalls,
  scriptsRun,
  taking,
} from '../support/cluster.ts';

describe('control-plane nodes that join', () => {
  it.each([3, 5] as const)('come one at a time when %i launch together, their hooks kept alive', async (size) => {
    const simulation = anAccount({ controlPlanes: size, settings: { timers: { hookTimeout: '90s' } } }).create(0);
    simulation.scale(size, CONTROL_PLANE);
    simulation.hosts.profileOf = () => taking(MINUTE, 'promote');
    const heartbeats = recordCalls(simulation, 'autoscaling.RecordLifecycleActionHeartbeat');
    await simulation.settle();
    expect(simulation.hosts.all.size).toBe(size);
    expect(simulation.cluster.etcd.voters).toHaveLength(size);
    expect(heartbeats.length).toBeGreaterThan(size);
  });

  it('each get a certificate key of their own, which is retired afterwards', async () => {
    const simulation = await aCluster({ controlPlanes: 3 });
    const keys = simulation.certificateKeys.versions.map(({ text }) => JSON.parse(text).key);
    expect(keys).toEqual([expect.any(String), undefined, expect.any(String), undefined]);
    expect(keys[0]).not.toBe(keys[2]);
  });

  it.each(['start-etcd', 'promote', 'start-api'] as const)('leave no member when they fail at %s', async (stage) => {
    const simulation = await aCluster();
    givenLaunch(simulation, CONTROL_PLANE, 1, failing(stage));
    simulation.resizeControlPlane(3);
    await simulation.settle();
    const failed = launched(simulation, CONTROL_PLANE, 1);
    expect(outcome(simulation, 'join', failed.id)?.result).toBe('abandoned');
    expect(scriptsRun(failed)).toEqual(['prepare', 'join']);
  });

  it('are kept until kubeadm has ended when their group terminates them, so that a late vote costs no quorum', async () => {
    const simulation = await aCluster();
    givenLaunch(simulation, CONTROL_PLANE, 1, taking(40 * SECOND, 'promote'));
    simulation.resizeControlPlane(3);
    await simulation.until('a learner starts', () => simulation.cluster.etcd.members[1]?.name);
    const joiner = simulation.hosts.all.get(memberNames(simulation)[1] ?? '');
    simulation.terminate(joiner?.id ?? '');
    await simulation.until('it is off', () => !joiner?.isOn);
    expect(joiner?.machine.runs.at(-1)?.result?.exitCode).toBe(0);
    await simulation.settle();
  });

  it('are not abandoned over a command that was never delivered, while an earlier copy of it runs', async () => {
    const simulation = await aCluster();
    simulation.hosts.profileOf = () => taking(100 * SECOND, 'start-etcd');
    const uploads = recordCalls(simulation, 'certificateKeys.write');
    simulation.resizeControlPlane(3);
    await simulation.until('a join is about to be sent', () => uploads.length > 0);
    failNextCall(simulation, 'ssm.SendCommand', 'answer-lost');
    const sent = recordCalls(simulation, 'ssm.SendCommand');
    await simulation.until('the first copy is sent', () => sent.length > 0);
    simulation.cloud.faults.add({ kind: 'late-commands', delay: 3 * MINUTE });
    await simulation.runFor(SECOND);
    simulation.cloud.faults.clear();
    await simulation.settle();
    expect(simulation.hosts.of(CONTROL_PLANE)).toHaveLength(3);
  });

  it('stay when the function died after their hook, although their API server does not answer it later', async () => {
    const simulation = anAccount({ controlPlanes: 3 }).create(0);
    await simulation.until('two are in service', () => inService(simulation, CONTROL_PLANE).length === 2);
    failNextCall(simulation, 'autoscaling.CompleteLifecycleAction', 'killed-after');
    await simulation.until('the third is', () => inService(simulation, CONTROL_PLANE).length === 3);
    const end = simulation.wire.intercept(({ name }) => (name === 'kubernetes.isReady' ? 'refused' : undefined));
    await simulation.runFor(12 * MINUTE);
    end();
    await simulation.settle();

    expect(simulation.hosts.all.size).toBe(3);
  });
});

describe('control-plane nodes that leave', () => {
  it('lose their member before the replacement joins, when they die without warning', async () => {
    const simulation = await aCluster({ controlPlanes: 3 });
    const dead = launched(simulation, CONTROL_PLANE);
    simulation.kill(dead.id);
    await simulation.until('a join is prepared', () => simulation.hosts.of(CONTROL_PLANE)[3]?.machine.runs.length);
    expect(memberNames(simulation)).not.toContain(dead.id);
    await simulation.settle();
  });

  it('leave the load balancer, are drained, give up the lead and lose their member, in that order', async () => {
    const simulation = await aCluster({ controlPlanes: 3 });
    simulation.cluster.controllers.deploy({ name: 'dns', replicas: 3, toleratesControlPlanes: true });
    await simulation.runFor(10 * SECOND);
    const order = [
      'elasticloadbalancing.DeregisterTargets',
      'kubernetes.evict',
      'etcd.moveLeader',
      'etcd.removeMember',
    ];
    const seen: string[] = [];
    simulation.wire.onWrite(({ name }) => order.includes(name) && seen.push(name));
    simulation.terminate(simulation.cluster.etcd.leader?.name ?? '');
    await simulation.settle();
    expect([...new Set(seen)]).toEqual(order);
  });

  it('are no target when they lose their member, although a stale answer hid that they had become one', async () => {
    const simulation = await aCluster();
    simulation.cloud.faults.add({ kind: 'stale-answers', action: 'DescribeTargetHealth' });
    simulation.resizeControlPlane(3);
    await simulation.until('a joining node is a target', () => targets(simulation).length === 2);
    simulation.terminate(memberNames(simulation)[1] ?? '');
    await simulation.settle();
  });

  it('keep the API reachable throughout when the only one is replaced behind a slow load balancer', async () => {
    const simulation = await aCluster();
    simulation.cloud.faults.add({ kind: 'slow-targets', delay: 3 * MINUTE });
    const old = launched(simulation, CONTROL_PLANE);
    simulation.terminate(old.id);
    await simulation.runFor(5 * SECOND);
    expect(reasonsOf(simulation, old.id)).toEqual(['last-voter']);
    await simulation.until('it is off', () => simulation.network.reach(API_HOST) && !old.isOn);
    await simulation.settle();
  });

  it.each([
    [0, 1, 2],
    [2, 1, 0],
    [1, 2, 0],
  ])('are all replaced when terminated seconds apart, in the order %i, %i, %i', async (...order) => {
    const simulation = await aCluster({ controlPlanes: 3 });
    const old = inService(simulation, CONTROL_PLANE);
    for (const index of order) {
      simulation.terminate(old[index] ?? '');
      await simulation.runFor(5 * SECOND);
    }
    await simulation.until(
      'they are gone',
      () => simulation.network.reach(API_HOST) && !old.some((id) => stateOf(simulation, id)),
    );
    await simulation.settle();
  });

  it('keep their member and Node while Auto Scaling and EC2 leave them out for a time', async () => {
    const simulation = await aCluster({ controlPlanes: 3 });
    const before = memberNames(simulation);
    simulation.unlisted.add(launched(simulation, CONTROL_PLANE).id);
    simulation.cloud.faults.add({ kind: 'short-answers' });
    await simulation.runFor(8 * MINUTE);
    simulation.unlisted.clear();
    simulation.cloud.faults.clear();
    await simulation.settle();
    expect(memberNames(simulation)).toEqual(before);
  });
});

describe("the control plane's size", () => {
  it('follows the spec from 1 to 5 to 3 to 1', async () => {
    const simulation = await aCluster();
    for (const size of [5, 3, 1]) {
      simulation.resizeControlPlane(size);
      await simulation.settle();
      expect(targets(simulation)).toHaveLength(size);
    }
    expect(simulation.hosts.all.size).toBe(5);
  });

  it('is kept through a replacement when a smaller one was rolled back before anything had left', async () => {
    const simulation = await aCluster({ controlPlanes: 3 });
    pause(simulation);
    simulation.resizeControlPlane(1);
    await simulation.runFor(MINUTE);
    replace(simulation, launched(simulation, CONTROL_PLANE).id);
    simulation.resizeControlPlane(3);
    await simulation.runFor(3 * MINUTE);
    resume(simulation);
    await simulation.settle();
    expect(simulation.hosts.of(CONTROL_PLANE)).toHaveLength(4);
  });

  it.each([1, 5])('is put back when somebody sets it to %i', async (size) => {
    const simulation = await aCluster({ controlPlanes: 3 });
    const before = memberNames(simulation);
    simulation.scale(size, CONTROL_PLANE);
    await simulation.settle();
    expect(memberNames(simulation)).toEqual(before);
  });

  it('shrinks although somebody has lowered the desired capacity first, which moves no protected instance', async () => {
    const simulation = await aCluster({ controlPlanes: 5 });
    simulation.resizeControlPlane(3);
    simulation.scale(3, CONTROL_PLANE);
    await simulation.settle();
    expect(simulation.hosts.all.size).toBe(5);
  });

  it('shrinks although one answer leaves out an instance', async () => {
    const simulation = await aCluster({ controlPlanes: 3 });
    for (const id of inService(simulation, CONTROL_PLANE).slice(1)) simulation.unlisted.add(id);
    simulation.resizeControlPlane(1);
    await simulation.runFor(30 * SECOND);
    simulation.unlisted.clear();
    await simulation.settle();
    expect(simulation.hosts.all.size).toBe(3);
  });
});
