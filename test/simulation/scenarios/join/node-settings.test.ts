import { describe, expect, it } from 'vitest';
import { nodeFilesIn } from '../../../../lab/scripted/script-inputs.ts';
import type { Simulation } from '../../simulation.ts';
import { inService, outcome } from '../../world/actual-state.ts';
import {
  aCluster,
  anAccount,
  CONTROL_PLANE,
  launched,
  memberNames,
  nodeOf,
  scriptsRun,
  WORKERS,
} from '../support/cluster.ts';

function filesSentTo({ cloud }: Simulation, id: string) {
  const { parameters } =
    cloud.runCommand.history().find((each) => each.parameters.NodeFiles && each.parameters.Orders?.includes(id)) ?? {};
  return nodeFilesIn(parameters?.NodeFiles);
}

describe('a command that fails', () => {
  it.each([
    ['beforeJoin', ['prepare', 'prepare', 'prepare']],
    ['afterJoin', ['prepare', 'join', 'prepare', 'join', 'prepare', 'join']],
  ])('in %s keeps a worker out of service, and is named', async (stage, scripts) => {
    const general = { minSize: 0, commands: { [stage]: ['true', 'exit 7'] } };
    const simulation = await aCluster({ settings: { nodeGroups: { general } } });
    simulation.scale(1);
    await simulation.until('it is abandoned', () => simulation.hosts.of(WORKERS).length > 1);
    const worker = launched(simulation, WORKERS);
    simulation.scale(0);
    await simulation.settle();

    expect(scriptsRun(worker)).toEqual(scripts);
    expect(nodeOf(simulation, worker.id)).toBeUndefined();
    expect(outcome(simulation, 'join', worker.id).reason).toContain(
      `on attempt 3: commands.${stage}[1] failed with status 7`,
    );
  });

  it('after init leaves the cluster to be started by another machine', async () => {
    const simulation = anAccount({ settings: { commands: { afterJoin: ['false'] } } }).create(0);
    await simulation.until('a second machine is launched', () => simulation.hosts.of(CONTROL_PLANE).length > 1);
    simulation.publish({ ...simulation.spec, nodeSettings: {} });
    await simulation.settle();

    expect(memberNames(simulation)).toEqual([launched(simulation, CONTROL_PLANE, 1).id]);
  });
});

it("a control-plane node's settings reach the machines that init, join and restore alike", async () => {
  const settings = {
    commands: { afterJoin: ['true'] },
    apiServer: { auditPolicy: { rules: [{ level: 'None' as const }] } },
  };
  const simulation = await aCluster({ controlPlanes: 3, settings });
  simulation.mayLoseQuorum = true;
  for (const id of inService(simulation, CONTROL_PLANE)) simulation.kill(id);
  await simulation.settle();

  for (const script of ['init', 'join', 'restore']) {
    const host = simulation.hosts.of(CONTROL_PLANE).find((each) => scriptsRun(each).includes(script));
    expect(filesSentTo(simulation, host?.id ?? 'none'), script).toMatchObject({
      'commands/afterJoin/0': 'true',
      'api-server/audit-policy.json': expect.stringContaining('"rules":[{"level":"None"}]'),
    });
  }
});
