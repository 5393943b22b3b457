/** What only EC2 knows of a machine: its capacity type and its volumes. */
import { describe, expect, it } from 'vitest';
import { nodeFilesIn } from '../../../../lab/scripted/script-inputs.ts';
import { MINUTE } from '../../../../shared/core/clock.ts';
import { CAPACITY_TYPE_LABEL as LABEL } from '../../../../shared/spec/labels.ts';
import { deployWorkers } from '../../deploys.ts';
import { inService } from '../../world/actual-state.ts';
import { aCluster, CONTROL_PLANE, launched, nodeOf, scriptsRun, WORKERS } from '../support/cluster.ts';

const MIXED = { capacityType: 'spot', onDemandBase: 1 };
const withWorkers = (general, workers) =>
  aCluster({ workers, settings: { nodeGroups: { general: { minSize: 0, maxSize: 9, ...general } } } });
const typesIn = (simulation, group = WORKERS) =>
  inService(simulation, group)
    .map((id) => nodeOf(simulation, id).labels[LABEL])
    .sort();
const failEc2 = ({ wire }) =>
  wire.intercept(({ name }) => (name.includes('DescribeInstances') ? 'refused' : undefined));

describe("a Node's capacity type", () => {
  it('is its own, from the moment that it registers', async () => {
    const simulation = await withWorkers(MIXED, 0);
    simulation.scale(3);
    const first = new Map();
    await simulation.until('all have registered', () => {
      for (const { id } of simulation.hosts.of(WORKERS)) {
        if (nodeOf(simulation, id) && !first.has(id)) first.set(id, nodeOf(simulation, id).labels[LABEL]);
      }
      return first.size === 3;
    });

    for (const [id, type] of first) expect(type).toBe(simulation.cloud.ec2.instance(id).isSpot ? 'SPOT' : 'ON_DEMAND');
    expect([...first.values()].sort()).toEqual(['ON_DEMAND', 'SPOT', 'SPOT']);
  });

  it('is added to running nodes that lack it, which stay', async () => {
    const simulation = await withWorkers(MIXED, 2);
    const { nodes } = simulation.cluster.store;
    for (const {
      labels: { [LABEL]: _, ...labels },
      ...node
    } of nodes.list())
      nodes.put({ ...node, labels });
    await simulation.runFor(10 * MINUTE);

    expect([typesIn(simulation), typesIn(simulation, CONTROL_PLANE)]).toEqual([['ON_DEMAND', 'SPOT'], ['ON_DEMAND']]);
    expect(simulation.hosts.of(WORKERS)).toHaveLength(2);
  });

  it("is the group's own label for as long as it has one", async () => {
    const simulation = await withWorkers({ labels: { [LABEL]: 'mine' } }, 1);
    expect(typesIn(simulation)).toEqual(['mine']);
    deployWorkers(simulation, { labels: {} });
    await simulation.runFor(10 * MINUTE);

    expect(typesIn(simulation)).toEqual(['ON_DEMAND']);
  });

  it.each([
    ['holds up a Spot group', { capacityType: 'spot' }, [], 'SPOT'],
    ['holds up no other group', {}, ['prepare', 'join'], 'ON_DEMAND'],
  ])('%s while EC2 does not answer', async (_, general, scripts, type) => {
    const simulation = await withWorkers(general, 0);
    const mend = failEc2(simulation);
    simulation.scale(1);
    await simulation.runFor(4 * MINUTE);
    expect(scriptsRun(launched(simulation, WORKERS))).toEqual(scripts);
    mend();
    await simulation.runFor(10 * MINUTE);

    expect(typesIn(simulation)).toEqual([type]);
  });
});

it('a higher onDemandBase replaces only the nodes that it must', async () => {
  const simulation = await withWorkers(MIXED, 3);
  deployWorkers(simulation, { onDemandBase: 2 });
  await simulation.runFor(MINUTE);
  await simulation.settle();

  expect(typesIn(simulation)).toEqual(['ON_DEMAND', 'ON_DEMAND', 'SPOT']);
  expect(simulation.hosts.of(WORKERS)).toHaveLength(4);
});

it('a change to Spot ends with Spot nodes, although Auto Scaling replaces some beside the rollout', async () => {
  const simulation = await withWorkers({}, 3);
  deployWorkers(simulation, { capacityType: 'spot' });
  await simulation.runFor(MINUTE);
  await simulation.settle();

  expect(typesIn(simulation)).toEqual(['SPOT', 'SPOT', 'SPOT']);
});

it('each machine is told its own volumes, and those that it was launched with', async () => {
  const simulation = await withWorkers({ volumes: ['/b', '/a'].map((mountPath) => ({ mountPath, size: 1 })) }, 0);
  simulation.scale(2);
  await simulation.until('they are launched', () => simulation.hosts.of(WORKERS).length === 2);
  const idAt = (id, name) =>
    simulation.cloud.ec2.volumes
      .list()
      .find(({ attachment }) => attachment?.instanceId === id && attachment.device === name).id;
  const machines = simulation.hosts
    .of(WORKERS)
    .map(({ id }) => ({ id, volumeIds: [idAt(id, '/dev/sdf'), idAt(id, '/dev/sdg')] }));
  deployWorkers(simulation, { volumes: [{ mountPath: '/c', size: 1 }] });
  await simulation.runFor(MINUTE);
  await simulation.settle();
  const sentTo = (id) =>
    simulation.cloud.runCommand.history().find(({ parameters }) => parameters.Orders.includes(id)).parameters;

  for (const { id, volumeIds } of machines) {
    expect(nodeFilesIn(sentTo(id).NodeFiles).mounts).toBe('/dev/sdf /a\n/dev/sdg /b\n');
    expect(sentTo(id).Orders).toMatch(new RegExp(`${id}:1:\\d+::${volumeIds.join(':')}(,|$)`));
  }
  const mounts = inService(simulation, WORKERS).map((id) => nodeFilesIn(sentTo(id).NodeFiles).mounts);
  expect(mounts).toEqual(Array(2).fill('/dev/sdf /c\n'));
});
