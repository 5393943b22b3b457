import { afterAll, beforeAll, expect, it, onTestFinished } from 'vitest';
import { customTaints, eventually } from '../../support/lab.ts';
import { nodeNames, workerGroup } from '../../support/workers.ts';
import { REPLICAS, WORKLOAD, watchWorkload } from '../../support/workloads/web.ts';

const ROLE = 'node-role.kubernetes.io/general';

/** In order: the deploy that changes labels also shortens the timers of the repair that follows it. */
export function repairs(lab) {
  let seen;

  beforeAll(async () => {
    await lab.run('kubectl', 'apply', ...WORKLOAD);
    seen = await watchWorkload(lab);
  });

  afterAll(async () => {
    seen?.stop();
    await lab.run('kubectl', 'delete', ...WORKLOAD);
  });

  const workers = async () => (await lab.get('nodes', '-l', 'muster/group=general')).items;
  const story = async (id) => (await lab.explain(id)).timeline.map(({ text }) => text).join('\n');

  async function expectWholeWithout(...gone) {
    await eventually(async () => expect((await workerGroup(lab)).ids.filter((id) => gone.includes(id))).toEqual([]));
    await lab.settled();
    const { ids, DesiredCapacity } = await workerGroup(lab);
    expect([ids.length, DesiredCapacity]).toEqual([2, 2]);
    expect((await nodeNames(lab)).filter((name) => gone.includes(name))).toEqual([]);
    await eventually(() => expect([...seen.serving.values()].filter((id) => ids.includes(id))).toHaveLength(REPLICAS));
  }

  it('drains a node within its budget after a Spot warning, before EC2 reclaims it', async () => {
    const instanceId = seen.busiestNode().id;
    await lab.ask('interrupt', { instanceId });
    await expectWholeWithout(instanceId);

    expect(seen.least).toBe(REPLICAS - 1);
    expect(await story(instanceId)).toMatch(/reclaiming this Spot Instance.*\ndrained\n.*its group is terminating it/s);
  });

  it('reads logs from every kubelet, new ones too, with its certificate verified', async () => {
    const { items } = await lab.get('pods', '-n', 'kube-system', '-l', 'component=kube-apiserver');
    for (const { spec } of items)
      expect(spec.containers[0].command.join(' ')).toContain('--kubelet-certificate-authority=');

    for (const node of await nodeNames(lab)) {
      const onNode = ['-n', 'kube-system', '-l', 'k8s-app=kube-proxy', '--field-selector', `spec.nodeName=${node}`];
      await eventually(async () => {
        const [{ metadata }] = (await lab.get('pods', ...onNode)).items;
        expect(await lab.run('kubectl', 'logs', '-n', 'kube-system', metadata.name)).not.toBe('');
      });
    }
  });

  it("gives a deploy's labels and taints to the nodes that are there", async () => {
    const { ids } = await workerGroup(lab);
    const general = { labels: { team: 'shop', [ROLE]: '' }, taints: ['spare:PreferNoSchedule'], drainTimeout: '10s' };
    await lab.lab('deploy', '--config', lab.config({ nodeGroups: { general }, timers: { unhealthyAfter: '10s' } }));

    await eventually(async () => {
      const marked = { metadata: { labels: general.labels }, spec: { taints: [{ key: 'spare' }] } };
      expect(await workers()).toMatchObject([marked, marked]);
    });
    expect((await workerGroup(lab)).ids).toEqual(ids);
  });

  it("replaces a killed machine, and a frozen one that its group's health check does not notice", async () => {
    const { ids, AutoScalingGroupName } = await workerGroup(lab);
    const frozen = seen.busiestNode().id;
    const killed = ids.find((id) => id !== frozen);
    const healthCheck = ['--auto-scaling-group-name', AutoScalingGroupName, '--scaling-processes', 'HealthCheck'];

    await lab.ask('kill', { instanceIds: [killed] });
    await eventually(async () =>
      expect((await workerGroup(lab)).ids.filter((id) => !ids.includes(id))).toHaveLength(1),
    );
    await lab.aws('autoscaling', 'suspend-processes', ...healthCheck);
    const resume = () => lab.aws('autoscaling', 'resume-processes', ...healthCheck);
    onTestFinished(resume);
    await lab.ask('hang', { instanceId: frozen });
    await eventually(async () => expect((await workerGroup(lab)).ids).not.toContain(frozen));
    // Until then the status is not healthy, since a killed machine would go unnoticed.
    await resume();
    await expectWholeWithout(frozen, killed);

    expect(await story(frozen)).toContain('it is to be replaced: its Node is not Ready');
  });

  it('takes off the labels and taints that a deploy drops, and no others', async () => {
    const { ids } = await workerGroup(lab);
    await lab.run('kubectl', 'label', 'node', ...ids, 'owner=somebody');
    await lab.lab('deploy');

    await eventually(async () => {
      const marks = (await workers()).map((node) => {
        const { team, owner, [ROLE]: role } = node.metadata.labels;
        return { team, owner, role, taints: customTaints(node) };
      });
      expect(marks).toEqual(Array(2).fill({ team: 'web', owner: 'somebody', taints: [] }));
    });
    await lab.run('kubectl', 'label', 'node', ...ids, 'owner-');
  });
}
