import { expect, it } from 'vitest';
import { eventually } from '../../support/lab.ts';
import { workerGroup } from '../../support/workers.ts';

const BROKEN = { nodeGroups: { general: { commands: { beforeJoin: ['exit 1'] } } } };

/** The group is at its minimum, which is the hardest case for rolling a canary back. */
export function rollouts(lab) {
  const serving = async () =>
    (await workerGroup(lab)).Instances.map(
      ({ InstanceId, LifecycleState }) => `${InstanceId} ${LifecycleState}`,
    ).sort();
  let before;

  it('is predicted by muster diff, which finds nothing in the settings that are deployed', async () => {
    await lab.settled();
    before = await serving();

    const [same, broken] = await Promise.all([
      lab.run('muster', 'diff'),
      lab.run('muster', 'diff', '--config', lab.config(BROKEN)),
    ]);

    expect(same).toContain('would replace no node');
    expect(broken).toContain('general: 2 of 2 replaced (commands changed)');
  });

  it('halts at a canary that fails, and says why in muster status and to kubectl', async () => {
    await lab.lab('deploy', '--config', lab.config(BROKEN));

    await eventually(async () => {
      expect((await lab.status()).rollouts).toMatchObject([{ group: 'general', stage: 'halted' }]);
      expect(await serving()).toEqual(before);
      expect(await lab.run('kubectl', 'get', 'scalinggroups')).toMatch(/general +worker +2 +10 +ami-\w+ +2 +2 +halted/);
      expect(await lab.run('kubectl', 'get', 'nodeversions,autoscalingstrategies')).toMatch(/halted[\s\S]*ENABLED/);
    });
    const { code, stdout } = await lab.try('muster', ['status']);
    expect(code).not.toBe(0);
    expect(stdout).toMatch(/rollout of group general is halted: .*commands\.beforeJoin\[0\] failed with status 1/);
    expect(stdout).toMatch(/ami-\w+, \d+d old/);
  });

  it('is rolled back by the old settings, with the original nodes still there', async () => {
    await lab.lab('deploy');
    await lab.settled();

    expect(await serving()).toEqual(before);
    expect(await workerGroup(lab)).toMatchObject({ MinSize: 2, DesiredCapacity: 2 });
  });
}
