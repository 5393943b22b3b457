import { describe, expect, it } from 'vitest';
import { deregisterGroup, rejectIfAttached } from '../../../../functions/admin/target-groups.ts';
import { timeoutsOn } from '../../../../shared/clients/timeout.ts';
import { MINUTE, SECOND } from '../../../../shared/core/clock.ts';
import { pause, replace, resume, roll } from '../../operator.ts';
import { deployGroup } from '../../user-edits.ts';
import { inService, stateOf } from '../../world/actual-state.ts';
import { recordIamActions } from '../../world/aws/iam-actions.ts';
import { awsFor } from '../../world/aws/sdk.ts';
import { addLoadBalancer, joinTargetGroup } from '../../world/aws/service-load-balancer.ts';
import { nodeOf, WORKERS } from '../support/cluster.ts';
import { aBusyCluster, DB, untilGone, waitsText } from '../support/replacement.ts';

async function aBalancedCluster(shape) {
  const { simulation, ids } = await aBusyCluster(shape);
  const arn = joinTargetGroup(simulation);
  const statuses = () => simulation.cloud.loadBalancing.targetGroup(arn).statuses();
  const healthy = () => statuses().flatMap(({ instanceId, state }) => (state === 'healthy' ? instanceId : []));
  await simulation.until('all are healthy', () => healthy().length === ids.length, 2 * MINUTE);
  let fewest = ids.length;
  simulation.cloud.loadBalancing.onChange(() => {
    fewest = Math.min(fewest, healthy().length);
  });
  return { simulation, ids, arn, statuses, healthy, fewest: () => fewest };
}

function asAdmin(simulation) {
  const { clock } = simulation;
  const wire = { send: async (call, effect) => recordIamActions(call) ?? effect() };
  return awsFor({ process: { name: 'admin', lane: 'admin', clock }, wire, withTimeout: timeoutsOn(clock) }, simulation);
}

const deleteResource = (simulation, TargetGroupArn) =>
  deregisterGroup(asAdmin(simulation), { Cluster: 'demo', Group: WORKERS, TargetGroupArn }, simulation.spec);

describe("a group's target group", () => {
  it.each([
    { workers: 1, maxSurge: 1 },
    { workers: 3, maxSurge: 2 },
  ])(
    'never has fewer healthy targets while $workers are rolled, $maxSurge at a time',
    async ({ workers, maxSurge }) => {
      const { simulation, ids, healthy, fewest } = await aBalancedCluster({ workers, group: { maxSurge } });
      simulation.cloud.faults.add({ kind: 'slow-targets', delay: 90 * SECOND });
      roll(simulation, WORKERS);
      await untilGone(simulation, ...ids);
      expect([fewest(), healthy().sort()]).toEqual([workers, inService(simulation, WORKERS).sort()]);
    },
  );

  it('keeps the old node, and says why, while its successor does not turn healthy', async () => {
    const { simulation, ids, healthy } = await aBalancedCluster({ workers: 1 });
    const { probe } = simulation.hosts;
    const old = simulation.hosts.all.get(ids[0]);
    simulation.hosts.probe = async (check) =>
      (check.port === 6443 || check.address === old.address) && probe.call(simulation.hosts, check);
    replace(simulation, old.id);
    await simulation.runFor(12 * MINUTE);
    expect([healthy(), nodeOf(simulation, old.id).isCordoned]).toEqual([ids, false]);
    expect(waitsText(simulation)).toMatch(/is healthy in target group \S+, not unhealthy/);
  });

  it('lets a node that is scaled in finish its connections before it goes', async () => {
    const { simulation, ids, statuses } = await aBalancedCluster({ workers: 2 });
    const own = () => statuses().find(({ instanceId }) => instanceId === ids[0])?.state;
    simulation.terminate(ids[0], { shrink: true });
    await simulation.until('it is deregistered', () => own() === 'draining', 3 * SECOND);
    await simulation.until('its hook is completed', () => stateOf(simulation, ids[0]) !== 'Terminating:Wait', MINUTE);
    expect(own()).toBeUndefined();
  });

  it('gets a node back whose drain is cancelled', async () => {
    const { simulation, ids, healthy } = await aBalancedCluster({ workers: 1, workload: DB });
    replace(simulation, ids[0]);
    await simulation.until('it has left', () => !healthy().includes(ids[0]));
    pause(simulation, WORKERS);
    await simulation.until('it is back', () => healthy().includes(ids[0]), 3 * MINUTE);
    resume(simulation, WORKERS);
  });

  it('loses the nodes when a deploy drops it', async () => {
    const { simulation, arn, statuses } = await aBalancedCluster({ workers: 2 });
    deployGroup(simulation, { targetGroups: undefined });
    await deleteResource(simulation, arn);
    await simulation.runFor(2 * MINUTE);
    expect(statuses()).toEqual([]);
  });

  it('keeps the nodes when a deploy names it in another way, which deletes its first resource', async () => {
    const { simulation, arn, fewest } = await aBalancedCluster({ workers: 1 });
    await deleteResource(simulation, arn);
    expect(fewest()).toBe(1);
  });

  it('would be left empty by a replacement if Auto Scaling kept it', async () => {
    const { simulation, ids } = await aBusyCluster({ workers: 1 });
    const group = addLoadBalancer(simulation, ids);
    simulation.account.putGroup(simulation.spec.groups[1], 'demo', { TargetGroupARNs: [group.arn] });
    replace(simulation, ids[0]);
    await simulation.until('it is on Standby', () => stateOf(simulation, ids[0]) === 'Standby');
    expect(group.statuses().map(({ state }) => state)).toEqual(['draining']);
  });

  it('is not taken from Auto Scaling by a deploy, which would empty it, nor emptied by the rollback', async () => {
    const { simulation, ids } = await aBusyCluster({ workers: 1 });
    const group = addLoadBalancer(simulation, ids);
    const { arn } = group;
    const add = () => rejectIfAttached(asAdmin(simulation), { Cluster: 'demo', Group: WORKERS, TargetGroupArn: arn });
    await add();
    simulation.account.putGroup(simulation.spec.groups[1], 'demo', { TargetGroupARNs: [arn] });
    await expect(add()).rejects.toThrow('would leave it without targets');

    await deleteResource(simulation, arn);
    expect(group.statuses()).toMatchObject([{ state: expect.not.stringMatching('draining') }]);
  });
});
