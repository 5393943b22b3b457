import { describe, expect, it } from 'vitest';
import { DAY, HOUR, MINUTE, SECOND } from '../../../../shared/core/clock.ts';
import { parseDuration } from '../../../../shared/core/duration.ts';
import { LANES, REPLACE_ANNOTATION, SETTINGS_ANNOTATION } from '../../../../shared/core/names.ts';
import { failComponent, loseZone, partitionMember } from '../../control-plane-faults.ts';
import { API_HOST } from '../../kubernetes/network.ts';
import { withoutQuorumCheck } from '../../mutants/removed-safeguards.ts';
import * as operator from '../../operator.ts';
import type { Simulation } from '../../simulation.ts';
import { inService, recovery, stateOf, waits } from '../../world/actual-state.ts';
import type { Alterations } from '../../world/lambda/lanes.ts';
import {
  aCluster,
  anAccount,
  anHaCluster,
  CONTROL_PLANE,
  failNextCall,
  launched,
  memberNames,
  nodeOf,
  reasonsOf,
  recordCalls,
} from '../support/cluster.ts';

function annotate(simulation: Simulation, id: string, annotations: Record<string, string>): void {
  const node = nodeOf(simulation, id);
  simulation.cluster.store.nodes.put({ ...node, annotations: { ...node.annotations, ...annotations } });
}

function zonesOf(simulation: Simulation): string {
  const zones = inService(simulation, CONTROL_PLANE).map((id) => simulation.cloud.ec2.instance(id)?.zone.at(-1));
  return zones.sort().join('');
}

/** Leaves the lanes to a slow schedule, so that hours pass quickly. */
function slowSchedule({ cloud, functions }: Simulation, ScheduleExpression: string): void {
  for (const lane of LANES)
    cloud.events.putRule(`${lane}-schedule`, { ScheduleExpression }, () => functions.wake(lane));
}

async function leap(simulation: Simulation, duration: number): Promise<void> {
  await simulation.until('the lanes are idle', () => simulation.functions.running().length === 0);
  simulation.clock.leap(duration);
  simulation.functions.wake(CONTROL_PLANE);
  await simulation.settle();
}

describe('preflight', () => {
  it('reports every failing check together, as a wait and as a Warning, and leaves out the one that is leaving', async () => {
    const { simulation, a, b, c } = await anHaCluster();
    const faultEnders = [
      failComponent(simulation, 'kube-scheduler', a),
      failComponent(simulation, 'kube-scheduler', b),
      failComponent(simulation, 'kube-controller-manager', c),
    ];
    simulation.cluster.etcd.fill(1);
    operator.replace(simulation, a);
    await simulation.runFor(5 * MINUTE);

    const components = [`kube-scheduler of ${b} is not ready`, `kube-controller-manager of ${c} is not ready`];
    const faults = [...(b < c ? components : components.reverse()), 'etcd has the alarm NOSPACE'].join('; ');
    const message = `replacing ${a} (on request) waits: ${faults}`;
    expect(waits(simulation)).toMatchObject([
      { reason: 'etcd-full' },
      { subject: a, reason: 'preflight-failed', detail: message },
    ]);
    expect(simulation.cluster.store.events).toMatchObject([{ node: a, type: 'Warning', message }]);
    expect(simulation.hosts.all.size).toBe(3);

    for (const endFault of faultEnders.slice(1)) endFault();
    simulation.cluster.etcd.deleteObjects(1);
    await simulation.settle();
    expect(memberNames(simulation)).not.toContain(a);
  });

  it('lets the faulty one go first when several are due', async () => {
    const { simulation, a, c } = await anHaCluster();
    failComponent(simulation, 'kube-scheduler', c);
    for (const id of [a, c]) operator.replace(simulation, id);
    await simulation.until('one has left', () => [a, c].some((id) => !stateOf(simulation, id)), 5 * MINUTE);
    expect(stateOf(simulation, a)).toBe('InService');
  });

  it('is not bypassed by one missed answer from the one that is due', async () => {
    const { simulation, a, b } = await anHaCluster();
    failComponent(simulation, 'kube-scheduler', b);
    operator.replace(simulation, a);
    const heal = partitionMember(simulation, a);
    await simulation.runFor(10 * SECOND);
    heal();
    await simulation.runFor(MINUTE);
    expect([stateOf(simulation, a), ...reasonsOf(simulation, a)]).toEqual(['InService', 'preflight-failed']);
  });

  it('counts an unknown result as failing', async () => {
    const { simulation } = await anHaCluster();
    const end = simulation.wire.intercept(({ name }) => (name === 'kubernetes.podsOn' ? 'refused' : undefined));
    simulation.resizeControlPlane(5);
    await simulation.runFor(3 * MINUTE);
    expect(reasonsOf(simulation, 'cluster')).toEqual(['preflight-failed']);
    end();
    await simulation.settle();
  });

  it('holds up neither a repair nor the join of its replacement', async () => {
    const { simulation, a, b } = await anHaCluster();
    failComponent(simulation, 'kube-scheduler', b);
    simulation.kill(a);
    await simulation.settle(5 * MINUTE);
    expect(memberNames(simulation)).toHaveLength(3);
  });

  it('is followed by a snapshot, without which nothing changes', async () => {
    const { simulation, a } = await anHaCluster();
    const end = simulation.wire.intercept(({ name }) => (name === 'archive.take' ? 'refused' : undefined));
    operator.replace(simulation, a);
    await simulation.runFor(5 * MINUTE);
    expect({ reasons: reasonsOf(simulation, a), launched: simulation.hosts.all.size }).toEqual({
      reasons: ['snapshot-pending'],
      launched: 3,
    });
    end();
    await simulation.settle();
  });
});

describe('a replacement', () => {
  it.each([1, 3] as const)(
    'of all %i in turn keeps the API up, never has fewer voters, and moves the lead once',
    async (size) => {
      const { simulation } = await anHaCluster({ controlPlanes: size });
      const old = memberNames(simulation);
      const moves = recordCalls(simulation, 'etcd.moveLeader');
      for (const id of old) annotate(simulation, id, { [REPLACE_ANNOTATION]: '' });
      const counts = new Set();
      await simulation.until('they are gone', () => {
        counts.add(simulation.network.reach(API_HOST).etcd.voters.length);
        return old.every((id) => !stateOf(simulation, id));
      });
      expect({ counts: [...counts], moves: moves.length }).toEqual({ counts: [size, size + 1], moves: 1 });
      await simulation.settle();
    },
  );

  it('never has fewer voters when all are terminated through Auto Scaling at once', async () => {
    const { simulation, a, b, c } = await anHaCluster();
    for (const id of [a, b, c]) simulation.terminate(id);
    await simulation.until('they are gone', () => {
      expect(simulation.cluster.etcd.voters.length).toBeGreaterThanOrEqual(3);
      return [a, b, c].every((id) => !stateOf(simulation, id));
    });
    await simulation.settle();
  });

  it('keeps the old machine for as long as no successor can be launched', async () => {
    const { simulation, a } = await anHaCluster({ controlPlanes: 1 });
    simulation.cloud.faults.add({ kind: 'no-capacity' });
    operator.replace(simulation, a);
    await simulation.runFor(HOUR);
    expect([stateOf(simulation, a), ...reasonsOf(simulation, a)]).toEqual(['InService', 'replacement-pending']);
  });

  it('takes the marked and outdated first, then the marked, then the outdated', async () => {
    const { simulation, a, b, c, rest } = await anHaCluster({ controlPlanes: 5 });
    const [d = '', e = ''] = rest;
    const outdated = { [SETTINGS_ANNOTATION]: 'old' };
    const terminations = recordCalls(simulation, 'autoscaling.TerminateInstanceInAutoScalingGroup');
    operator.pause(simulation, CONTROL_PLANE);
    simulation.resizeControlPlane(1);
    await simulation.runFor(2 * MINUTE);
    annotate(simulation, e, { ...outdated, [REPLACE_ANNOTATION]: '' });
    operator.replace(simulation, d);
    annotate(simulation, c, outdated);
    await simulation.runFor(2 * MINUTE);
    expect(terminations).toEqual([]);
    operator.resume(simulation, CONTROL_PLANE);
    await simulation.settle();
    expect(terminations.map(({ args }) => args[0].InstanceId)).toEqual([e, d, c, a]);
    expect(memberNames(simulation)).toEqual([b]);
  });

  it('of a member that is cut off removes it first, since none can join beside it', async () => {
    const { simulation, a } = await anHaCluster({ settings: { controlPlane: { size: 3, drainTimeout: '1m' } } });
    partitionMember(simulation, a);
    operator.replace(simulation, a);
    await simulation.settle();
    expect(memberNames(simulation)).not.toContain(a);
  });

  it('comes at least 30 days before the certificates expire, through 400 days', async () => {
    const simulation = await aCluster();
    const ages = [];
    for (let day = 5; day <= 400; day += 5) {
      await leap(simulation, 5 * DAY);
      const launchedAt = simulation.cloud.ec2.instance(memberNames(simulation)[0] ?? '')?.launchedAt ?? 0;
      ages.push(Math.floor((simulation.clock.now() - launchedAt) / DAY));
    }
    expect({ oldest: Math.max(...ages), launched: simulation.hosts.all.size }).toEqual({ oldest: 330, launched: 2 });
  });

  it.each(['3h', '30d'])('joins %s after init, though a crash comes between the key and the upload', async (age) => {
    const simulation = await aCluster();
    await leap(simulation, parseDuration(age));
    failNextCall(simulation, 'certificateKeys.write', 'killed-after');
    operator.replace(simulation, memberNames(simulation)[0] ?? '');
    await simulation.settle();
    expect(memberNames(simulation)).toEqual([launched(simulation, CONTROL_PLANE, 1).id]);
  });
});

describe('a dying control-plane node', () => {
  it('is started when it is stopped, also when that has cost the quorum', async () => {
    const { simulation, a, b, c } = await anHaCluster();
    simulation.mayLoseQuorum = true;
    for (const id of [a, b]) simulation.cloud.ec2.stop(id);
    await simulation.settle(5 * MINUTE);
    expect(memberNames(simulation)).toEqual([a, b, c]);
  });

  it('is rebooted when it hangs', async () => {
    const { simulation, a, b, c } = await anHaCluster();
    const reboots = recordCalls(simulation, 'ec2.RebootInstances');
    simulation.cloud.ec2.hang(a);
    await simulation.settle(5 * MINUTE);
    expect({ reboots: reboots.length, members: memberNames(simulation) }).toEqual({ reboots: 1, members: [a, b, c] });
  });

  it('is given up once a reboot has had its time, and its successor does not wait for its drain', async () => {
    const { simulation, a } = await anHaCluster();
    simulation.cluster.controllers.deploy({ name: 'dns', replicas: 3, toleratesControlPlanes: true });
    await simulation.runFor(10 * SECOND);
    simulation.cloud.ec2.hang(a, { survivesReboot: true });
    await simulation.runFor(10 * MINUTE);
    expect(reasonsOf(simulation, a)).toEqual(['reviving']);
    await simulation.until(
      'another votes',
      () => !memberNames(simulation).includes(a) && simulation.cluster.etcd.voters.length === 3,
      4 * MINUTE,
    );
    await simulation.settle();
  });

  it('is replaced when EC2 stopped listing it before the lanes could ask', async () => {
    const { simulation, a } = await anHaCluster();
    const end = simulation.wire.intercept(() => 'killed-before');
    simulation.kill(a);
    await simulation.runFor(HOUR + MINUTE);
    end();
    await simulation.settle();
    expect(memberNames(simulation)).not.toContain(a);
  });

  it('is never given up while the rest have no quorum', async () => {
    const { simulation, a, b } = await anHaCluster();
    simulation.mayLoseQuorum = true;
    for (const id of [a, b]) simulation.cloud.ec2.hang(id, { survivesReboot: true });
    await simulation.runFor(30 * MINUTE);
    expect([stateOf(simulation, a), ...reasonsOf(simulation, a), recovery(simulation)]).toEqual([
      'InService',
      'quorum-lost',
      undefined,
    ]);
  });

  it('is left stopped while the cluster is paused', async () => {
    const { simulation, a } = await anHaCluster();
    operator.pause(simulation);
    simulation.cloud.ec2.stop(a);
    await simulation.runFor(15 * MINUTE);
    expect([simulation.cloud.ec2.instance(a)?.state, ...reasonsOf(simulation, a)]).toEqual(['stopped', 'paused']);
    operator.resume(simulation);
    await simulation.settle();
    expect(memberNames(simulation)).toContain(a);
  });

  it('is not rebooted for a dead kubelet while the functions cannot see whether etcd needs it', async () => {
    const { simulation, a } = await anHaCluster();
    const reboots = recordCalls(simulation, 'ec2.RebootInstances');
    simulation.wire.intercept(({ service }) => (service === 'etcd' ? 'refused' : undefined));
    simulation.hosts.all.get(a)?.machine.stopKubelet();

    await simulation.runFor(12 * MINUTE);

    expect(reboots).toEqual([]);
  });

  it('is replaced when its kubelet is dead, but not when all are', async () => {
    const { simulation, a } = await anHaCluster({ settings: { controlPlane: { size: 3, drainTimeout: '1m' } } });
    simulation.hosts.all.get(a)?.machine.stopKubelet();
    await simulation.until('it is gone', () => !stateOf(simulation, a), 12 * MINUTE);
    await simulation.settle();
    for (const { machine } of simulation.hosts.of(CONTROL_PLANE)) machine.stopKubelet();
    await simulation.runFor(15 * MINUTE);
    expect(simulation.hosts.all.size).toBe(4);
  });
});

describe('the quorum rule', () => {
  async function leaveBesideADeadMember(alter?: Alterations) {
    const { simulation, a, b } = await anHaCluster({ alter });
    const heal = partitionMember(simulation, a);
    simulation.terminate(b);
    await simulation.runFor(35 * MINUTE);
    return { simulation, b, heal };
  }

  it('keeps a terminating member for as long as the rest could not make a quorum', async () => {
    const { simulation, b, heal } = await leaveBesideADeadMember();
    expect(reasonsOf(simulation, b)).toEqual(['etcd-unhealthy']);
    heal();
    await simulation.settle();
  });

  it('is what does that: without it, the checks see the quorum go', () =>
    expect(leaveBesideADeadMember(withoutQuorumCheck)).rejects.toThrow('costs the quorum'));
});

describe('an unknown member', () => {
  it.each(['', 'by-hand'])('is removed, and the next join succeeds (its name: "%s")', async (name) => {
    const { simulation, a } = await anHaCluster();
    await simulation.runFor(10 * SECOND);
    simulation.cluster.etcd.addLearner('10.0.9.9');
    if (name) simulation.cluster.etcd.start('10.0.9.9', name);
    simulation.kill(a);
    await simulation.settle();
    expect(simulation.cluster.etcd.at('10.0.9.9')).toBeUndefined();
  });

  it("is never a live joining node's nameless learner, whichever step of its join a pass falls between", async () => {
    const simulation = await aCluster();
    simulation.hosts.profileOf = () => ({ profile: (stage) => (stage === 'register' ? 0 : 70 * SECOND) });
    const removals = recordCalls(simulation, 'etcd.removeMember');
    simulation.resizeControlPlane(3);
    await simulation.until(
      'its learner is nameless, and its Node is there',
      () => memberNames(simulation).includes('') && simulation.cluster.store.nodes.list().length === 2,
    );
    await simulation.settle();
    expect({ removals, launched: simulation.hosts.all.size }).toEqual({ removals: [], launched: 3 });
  });
});

describe('zones', () => {
  it('lose one without losing the quorum, and are rebalanced, without looping, once it has capacity', async () => {
    const { simulation } = await anHaCluster();
    slowSchedule(simulation, 'rate(5 minutes)');
    const endFault = loseZone(simulation, 'us-east-1a');
    await simulation.until('a third votes', () => zonesOf(simulation).match(/^[bc]{3}$/));
    const members = memberNames(simulation);

    await simulation.runFor(4 * HOUR);
    // The replacement, and a launch that looked for capacity at once, after an hour, and two hours after that.
    expect({ launched: simulation.hosts.all.size, members: memberNames(simulation) }).toEqual({ launched: 7, members });

    endFault();
    await simulation.until('they are spread', () => zonesOf(simulation) === 'abc', 5 * HOUR);
    await simulation.settle();
  });

  it('are left as they are when no layout would be better', async () => {
    const simulation = await anAccount({ controlPlanes: 5 }).create(0).settle();
    await simulation.runFor(5 * MINUTE);
    expect({ zones: zonesOf(simulation), launched: simulation.hosts.all.size }).toEqual({
      zones: 'aabbc',
      launched: 5,
    });
  });
});
