import { beforeAll, expect, it } from 'vitest';
import { customTaints } from '../support/lab.ts';
import {
  addWorkersWithSetup,
  bootstrapTokens,
  interceptJoin,
  nodeNames,
  resize,
  untilState,
  workerGroup,
} from '../support/workers.ts';

const HOSTILE = `"it's" $(touch /owned) \`touch /owned\`\n{{ Orders }} {{resolve:ssm:/secret}} \${AWS::Region}`;

const LABELS = { 'node-role.kubernetes.io/batch': '' };
const CHANGES = {
  nodeGroups: {
    general: { minSize: 1, maxSize: 9 },
    batch: { labels: LABELS, taints: ['batch=yes:NoSchedule'], instanceTypes: ['c7i.large', 'c6i.large'] },
  },
  networkChart: { values: { note: HOSTILE } },
  timers: { joinDeadline: '45s' },
};

/** One deploy makes all the changes, and the last test undoes them. */
export function deploys(lab) {
  const instances = async () => (await lab.ask('inventory')).instances;
  let before;
  let batch;
  let overdue;

  beforeAll(async () => {
    before = await instances();
    await lab.lab('deploy', '--config', lab.config(CHANGES));
    [batch] = (await lab.get('nodes', '-l', 'muster/group=batch')).items;
  });

  it("keeps a group's size and every node", async () => {
    const { groups } = await lab.settled();

    expect(await instances()).toEqual([...before, batch.metadata.name]);
    expect(await workerGroup(lab)).toMatchObject({ DesiredCapacity: 2, MinSize: 1, MaxSize: 9 });
    expect(groups.map(({ name, outdated }) => [name, outdated])).toEqual([
      ['control-plane', 0],
      ['batch', 0],
      ['general', 0],
    ]);
  });

  it('adds a group with its own labels and taints', () => {
    expect(batch.metadata.labels).toMatchObject({ ...LABELS, 'node.kubernetes.io/instance-type': 'c7i.large' });
    expect(customTaints(batch)).toEqual([{ key: 'batch', value: 'yes', effect: 'NoSchedule' }]);
  });

  it('passes values to Helm as text', async () => {
    const values = await lab.run('helm', 'get', 'values', 'cilium', '-n', 'kube-system', '-o', 'json');

    expect(JSON.parse(values).note).toBe(HOSTILE);
  });

  it('is refused, and rolled back, when it changes what is fixed at creation', async () => {
    // For the next test, so that its deadline passes meanwhile.
    [overdue] = await addWorkersWithSetup(lab, 1, (id) =>
      interceptJoin(lab, id, '$real "$@"; touch /joined; sleep infinity'),
    );
    await lab.onMachine(overdue, 'until [[ -e /joined ]]; do sleep 0.5; done');
    const changes = { podCidr: '100.80.0.0/12', nodeGroups: { general: { maxSize: 8 } } };

    const { code, stderr } = await lab.tryLab('deploy', '--config', lab.config(changes));

    expect(code).toBe(1);
    expect(stderr).toMatch(
      /UPDATE_ROLLBACK_COMPLETE.*podCidr is fixed at creation, and cannot change from 100.96.0.0\/11 to 100.80.0.0\/12/s,
    );
    expect(stderr).not.toMatch(/Groups\w+ UPDATE_IN_PROGRESS/);
    expect(await instances()).toEqual(expect.arrayContaining([...before, batch.metadata.name]));
  });

  it('sets the deadline at which a join is abandoned, with its Node, its token and its request', async () => {
    await untilState(lab, overdue, 'abandoned');
    await lab.settled();
    await resize(lab, 2);
    await lab.settled();

    const { output } = await lab.explain(overdue);
    const requests = (await lab.get('csr')).items.filter(({ spec }) => spec.username.startsWith('system:bootstrap:'));
    expect(output).toContain('This node has joined the cluster');
    expect(output).toContain('join was stopped at the deadline');
    expect(await nodeNames(lab)).not.toContain(overdue);
    expect(await instances()).not.toContain(overdue);
    expect(await bootstrapTokens(lab)).toEqual([]);
    expect(requests).toEqual([]);
  });

  it('is undone by another, which drains the group that it removes', async () => {
    await lab.lab('deploy');

    expect((await lab.settled()).groups.map(({ outdated }) => outdated)).toEqual([0, 0]);
    expect((await lab.explain(batch.metadata.name)).timeline.map(({ text }) => text)).toContain('drained');
    expect((await lab.get('nodes', '-l', 'muster/group=batch')).items).toEqual([]);
  });
}
