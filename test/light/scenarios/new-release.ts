import { AutoScaling } from '@aws-sdk/client-auto-scaling';
import { expect, it } from 'vitest';
import { eventually } from '../../e2e/support/lab.ts';
import { isReady } from '../../e2e/support/readiness.ts';
import { untilState } from '../../e2e/support/workers.ts';

const labels = { app: 'held' };
const items = [
  {
    apiVersion: 'v1',
    kind: 'Pod',
    metadata: { name: 'held', labels },
    spec: { containers: [{ name: 'main', image: 'lab.local/busybox:1' }] },
  },
  {
    apiVersion: 'policy/v1',
    kind: 'PodDisruptionBudget',
    metadata: { name: 'held' },
    spec: { minAvailable: 1, selector: { matchLabels: labels } },
  },
];

/** `deployNewCode` deploys the same app with other bundles. */
export function newRelease(lab, deployNewCode) {
  it('goes on with a drain while a new release swaps every function, and replaces nothing', async () => {
    await lab.apply({ apiVersion: 'v1', kind: 'List', items });
    const { spec } = await eventually(async () => {
      const pod = await lab.get('pod', 'held');
      expect(isReady(pod)).toBe(true);
      return pod;
    });
    const InstanceId = spec.nodeName;
    const staying = (await lab.settled()).nodes.map(({ id }) => id).filter((id) => id !== InstanceId);
    const autoScaling = await lab.client(AutoScaling);
    await autoScaling.terminateInstanceInAutoScalingGroup({ InstanceId, ShouldDecrementDesiredCapacity: false });
    const holdUp = () =>
      eventually(async () => {
        const { waits } = await lab.explain(InstanceId);
        expect(waits).toMatchObject([{ detail: expect.stringContaining('default/held') }]);
        return waits[0].deadline;
      });
    const deadline = await holdUp();
    const { tables, secrets, groups, functions } = await lab.ask('inventory');
    const linesBefore = (await lab.journal()).length;

    await deployNewCode();

    const updated = (await lab.journal())
      .slice(linesBefore)
      .filter(({ text }) => /^Cluster\w+ UPDATE_COMPLETE/.test(text));
    expect(updated.filter(({ text }) => /Function[0-9A-F]{8} /.test(text))).toHaveLength(functions.length);
    expect(await lab.ask('inventory')).toMatchObject({ tables, secrets, groups });
    expect([deadline, await holdUp()]).toEqual([expect.any(String), deadline]);
    expect(isReady(await lab.get('pod', 'held'))).toBe(true);

    await lab.run('kubectl', 'delete', 'pdb/held');
    await untilState(lab, InstanceId, 'left');
    const { nodes } = await lab.settled();
    expect(nodes.map(({ id }) => id)).toEqual(expect.arrayContaining(staying));
    expect(nodes.filter(({ isOutdated }) => isOutdated)).toEqual([]);
  });
}
