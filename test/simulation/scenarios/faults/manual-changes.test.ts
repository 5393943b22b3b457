/** What a person can do to an instance or a group in Auto Scaling and EC2. */
import { describe, expect, it } from 'vitest';
import { MINUTE, SECOND } from '../../../../shared/core/clock.ts';
import { TAGS } from '../../../../shared/core/names.ts';
import { callOperator } from '../../chaos/operations/commands.ts';
import { MANUAL_CHANGES } from '../../chaos/operations/manual-changes.ts';
import { deployWorkers } from '../../deploys.ts';
import { pause, resume } from '../../operator.ts';
import { inService, instances, stateOf } from '../../world/actual-state.ts';
import { statusOf } from '../../world/status.ts';
import {
  aCluster,
  anAccount,
  CONTROL_PLANE,
  firstInService,
  launched,
  memberNames,
  reasonsOf,
  WORKERS,
} from '../support/cluster.ts';
import { aRecoveryCluster, killAll } from '../support/recovery.ts';

const problems = async (simulation) => (await statusOf(simulation)).problems;

describe('a control-plane node', () => {
  it.each([
    ['detach', 3, false, false],
    ['detach', 1, true, false],
    ['detach', 3, true, true],
    ['enterStandby', 3, false, false],
    ['enterStandby', 1, true, false],
  ])('is put back after %s (of %i, decrement: %s, stopped: %s)', async (move, controlPlanes, shrink, isStopped) => {
    const simulation = await aCluster({ controlPlanes });
    const ids = inService(simulation, CONTROL_PLANE);
    const { autoScaling, ec2 } = simulation.cloud;
    if (shrink) autoScaling.resize(CONTROL_PLANE, { desired: controlPlanes + 1 });
    autoScaling[move](CONTROL_PLANE, [ids[0]], { shrink });
    if (isStopped) ec2.stop(ids[0]);
    await simulation.runFor(10 * SECOND);
    await simulation.settle(10 * MINUTE);

    expect(inService(simulation, CONTROL_PLANE).toSorted()).toEqual(ids.toSorted());
    expect(memberNames(simulation).toSorted()).toEqual(ids.toSorted());
  });

  it('stays on Standby during a pause', async () => {
    const simulation = await aCluster();
    const id = firstInService(simulation, CONTROL_PLANE);
    pause(simulation);
    simulation.cloud.autoScaling.enterStandby(CONTROL_PLANE, [id], { shrink: false });
    await simulation.runFor(2 * MINUTE);
    expect([stateOf(simulation, id), reasonsOf(simulation, id)]).toEqual(['Standby', ['paused']]);

    resume(simulation);
    await simulation.settle(10 * MINUTE);
    expect(inService(simulation, CONTROL_PLANE)).toEqual([id]);
  });
});

describe('a control-plane node whose launch hook is continued before Muster has seen it', () => {
  function continueNextLaunch(simulation) {
    const { events } = simulation.cloud;
    events.putRule('by hand', { EventPattern: { 'detail-type': ['EC2 Instance-launch Lifecycle Action'] } }, () => {
      events.deleteRule('by hand');
      const instance = instances(simulation, CONTROL_PLANE).find(({ state }) => state === 'Pending:Wait');
      MANUAL_CHANGES['continues the hook of'](simulation, instance);
      // An answer that is on its way may show it at its hook.
      simulation.unlisted.add(instance.id);
      simulation.clock.after(SECOND, () => simulation.unlisted.delete(instance.id));
    });
  }

  it('is replaced, so that the cluster is initialised', async () => {
    const simulation = anAccount();
    continueNextLaunch(simulation);
    await simulation.create(0).settle(10 * MINUTE);
    expect(memberNames(simulation)).toEqual([launched(simulation, CONTROL_PLANE, 1).id]);
  });

  it('is replaced, so that the cluster is restored', async () => {
    const { simulation, ids } = await aRecoveryCluster({ controlPlanes: 1 });
    continueNextLaunch(simulation);
    killAll(simulation, ids);
    await simulation.runFor(MINUTE);
    await simulation.settle(20 * MINUTE);
    expect(memberNames(simulation)).toEqual([launched(simulation, CONTROL_PLANE, 2).id]);
  });
});

describe('a worker', () => {
  it('that is detached is in the status, with the remedy', async () => {
    const simulation = await aCluster({ workers: 1 });
    const id = firstInService(simulation, WORKERS);
    simulation.cloud.autoScaling.detach(WORKERS, [id], { shrink: true });
    await simulation.runFor(10 * SECOND);
    expect(await problems(simulation)).toEqual([expect.stringContaining(`terminate-instances --instance-ids ${id}`)]);

    simulation.kill(id);
    await simulation.settle();
    expect(await problems(simulation)).toEqual([]);
  });

  it.each([1, 2])(
    'that is put on Standby has the remedy in the status, and holds up no rollout of %i',
    async (workers) => {
      const simulation = await aCluster({ workers });
      const ids = inService(simulation, WORKERS);
      simulation.cloud.autoScaling.enterStandby(WORKERS, [ids[0]], { shrink: true });
      await simulation.runFor(MINUTE);
      expect((await statusOf(simulation)).pending).toContainEqual(expect.stringContaining(`muster replace ${ids[0]}`));

      deployWorkers(simulation, { diskSize: 80 });
      await simulation.until('all are replaced', () => ids.every((id) => !stateOf(simulation, id)), 10 * MINUTE);
    },
  );

  it('that is put on Standby is replaced by the command that the status advises', async () => {
    const simulation = await aCluster({ workers: 1 });
    const instanceId = firstInService(simulation, WORKERS);
    simulation.cloud.autoScaling.enterStandby(WORKERS, [instanceId], { shrink: false });
    await simulation.runFor(MINUTE);
    await callOperator(simulation, { ask: 'replace', instanceId });
    await simulation.settle(5 * MINUTE);

    expect(stateOf(simulation, instanceId)).toBeUndefined();
  });

  it('whose protection keeps its group from shrinking is in the status, with the remedy', async () => {
    const simulation = await aCluster({ workers: 1 });
    const id = firstInService(simulation, WORKERS);
    simulation.cloud.autoScaling.protect(WORKERS, [id], true);
    expect(await problems(simulation)).toEqual([]);

    simulation.scale(0);
    expect(await problems(simulation)).toEqual([expect.stringContaining(`${id} --no-protected-from-scale-in`)]);
  });

  it('that has lost its tags is in the status, with the remedy', async () => {
    const simulation = await aCluster({ workers: 1 });
    const id = firstInService(simulation, WORKERS);
    simulation.cloud.ec2.removeTags(id, [TAGS.role]);

    expect(await problems(simulation)).toEqual([expect.stringContaining(`create-tags --resources ${id}`)]);
  });
});

it('a group whose limits differ from its stack is in the status, with the remedy', async () => {
  const simulation = await aCluster({ workers: 2, settings: { nodeGroups: { general: { minSize: 2, maxSize: 4 } } } });
  simulation.cloud.autoScaling.resize(WORKERS, { minSize: 0, desired: 0 });
  await simulation.runFor(2 * MINUTE);

  expect(await problems(simulation)).toEqual([
    expect.stringMatching(/^group general has the limits 0 to 4, .*--min-size 2 --max-size 4"$/),
  ]);
});
