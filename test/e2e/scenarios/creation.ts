import { expect, it } from 'vitest';
import { customTaints } from '../support/lab.ts';
import { isReady } from '../support/readiness.ts';
import { bootstrapTokens } from '../support/workers.ts';

export function creation(lab) {
  it('has three control-plane nodes and two workers, all Ready as soon as lab up returns', async () => {
    const { items } = await lab.get('nodes');

    expect(
      items
        .filter(isReady)
        .map(({ metadata }) => metadata.labels['muster/group'])
        .sort(),
    ).toEqual(['control-plane', 'control-plane', 'control-plane', 'general', 'general']);
    expect(items).toHaveLength(5);
  });

  it('is reached from a plain shell after lab env', async () => {
    const script = `eval "$(bin/muster lab env)"; kubectl get nodes -o name | wc -l; muster status --wait | head -1
      muster lab exec "$(kubectl get nodes -o jsonpath={.items[0].metadata.name})" -- hostname`;
    const shell = ['-i', `PATH=${process.env.PATH}`, `HOME=${process.env.HOME}`, `MUSTER_LAB=${lab.layout.name}`];
    const cache = ['MUSTER_CACHE', 'XDG_CACHE_HOME'].map((name) => `${name}=${process.env[name] ?? ''}`);

    expect(await lab.run('env', ...shell, ...cache, 'bash', '-c', script)).toMatch(
      /^5\ndemo is \w+ and healthy.*\nip-10-/,
    );
  });

  it('names each Node after its instance, with its place, its type and its labels', async () => {
    const { items } = await lab.get('nodes');

    for (const { id, zone, group } of (await lab.settled()).nodes) {
      const { metadata, spec } = items.find((node) => node.metadata.name === id);
      expect(spec.providerID).toBe(`aws:///${zone}/${id}`);
      expect(metadata.labels).toMatchObject({
        'topology.kubernetes.io/zone': zone,
        'topology.kubernetes.io/region': 'us-east-1',
        'node.kubernetes.io/instance-type': 'm7i.large',
      });
      expect(metadata.labels.team).toBe(group === 'general' ? 'web' : undefined);
      expect(customTaints({ spec }).map(({ key }) => key)).toEqual(
        group === 'general' ? [] : ['node-role.kubernetes.io/control-plane'],
      );
    }
  });

  it('ran init once, and joined the other control-plane nodes one after the other', async () => {
    const { etcd } = await lab.settled();
    const spans = await Promise.all(
      etcd.map(async ({ name }) => {
        const { timeline } = await lab.explain(name);
        return { from: timeline.find(({ text }) => text.startsWith('sent kubeadm')).at, to: timeline.at(-1).at };
      }),
    );
    const times = spans.sort((a, b) => a.from.localeCompare(b.from)).flatMap(({ from, to }) => [from, to]);

    expect((await lab.ask('commands')).filter(({ script }) => script === 'init')).toHaveLength(1);
    expect(etcd.filter(({ isHealthy, isLearner }) => isHealthy && !isLearner)).toHaveLength(3);
    expect(times).toEqual(times.toSorted());
  });

  it('got its network as a Helm release that takes pod ranges from Kubernetes', async () => {
    const values = await lab.run('helm', 'get', 'values', 'cilium', '-n', 'kube-system', '-o', 'json');

    expect(JSON.parse(values)).toMatchObject({ ipam: { mode: 'kubernetes' } });
  });

  it("lets another node reach a pod's hostPort", async () => {
    const ports = [{ containerPort: 80, hostPort: 8080 }];
    const command = ['sh', '-c', 'echo hello >/tmp/index.html; exec httpd -f -h /tmp'];
    const web = { name: 'web', image: 'lab.local/busybox:1', command, ports };
    const overrides = JSON.stringify({ spec: { containers: [web], terminationGracePeriodSeconds: 0 } });
    await lab.run('kubectl', 'run', 'host-port', `--image=${web.image}`, `--overrides=${overrides}`);
    await lab.run('kubectl', 'wait', '--for=condition=Ready', '--timeout=2m', 'pod/host-port');
    const address = await lab.run('kubectl', 'get', 'pod/host-port', '-o', 'jsonpath={.status.hostIP}');
    const { etcd } = await lab.settled();

    const page = await lab.onMachine(etcd[0].name, `curl -fsS --retry 5 --retry-connrefused ${address}:8080`);
    await lab.run('kubectl', 'delete', 'pod/host-port');

    expect(page).toBe('hello\n');
  });

  it('keeps no token and no uploaded certificates, and lets no group of tokens approve its own requests', async () => {
    const { items } = await lab.get('clusterrolebindings');
    const approvers = items.filter(({ roleRef }) => roleRef.name.endsWith(':nodeclient'));

    expect(approvers).toEqual([]);
    expect(await bootstrapTokens(lab)).toEqual([]);
    expect(await lab.run('kubectl', 'get', 'secrets', '-n', 'kube-system', '-o', 'name')).not.toContain(
      'kubeadm-certs',
    );
  });

  it('protects its control-plane nodes, and suspends the Auto Scaling processes that would terminate them', async () => {
    const { AutoScalingGroups } = await lab.aws('autoscaling', 'describe-auto-scaling-groups');
    const summary = AutoScalingGroups.map(({ Tags, SuspendedProcesses, Instances }) => [
      Tags.find(({ Key }) => Key === 'muster/role').Value,
      {
        suspended: SuspendedProcesses.map(({ ProcessName }) => ProcessName).sort(),
        protected: Instances.filter(({ ProtectedFromScaleIn }) => ProtectedFromScaleIn).length,
      },
    ]);

    expect(Object.fromEntries(summary)).toEqual({
      'control-plane': { suspended: ['AZRebalance', 'ReplaceUnhealthy'], protected: 3 },
      worker: { suspended: ['AZRebalance'], protected: 0 },
    });
  });

  it('stores Secrets encrypted, in an etcd that workers cannot reach', async () => {
    const { etcd, nodes } = await lab.settled();
    await lab.run('kubectl', 'create', 'secret', 'generic', 'probe', '--from-literal=word=in-the-clear');
    const tls = '--cacert ca.crt --cert server.crt --key server.key';
    const stored = await lab.onMachine(
      etcd[0].name,
      `cd /etc/kubernetes/pki/etcd; etcdctl ${tls} get /registry/secrets/default/probe`,
    );
    const worker = nodes.find(({ group }) => group === 'general').id;
    const reach = (port) =>
      lab.onMachine(worker, `timeout 3 bash -c '</dev/tcp/${etcd[0].address}/${port}' && echo open || echo shut`);

    expect(stored).toContain('k8s:enc:secretbox');
    expect(stored).not.toContain('in-the-clear');
    expect([await reach(6443), await reach(2379)]).toEqual(['open\n', 'shut\n']);
  });
}
