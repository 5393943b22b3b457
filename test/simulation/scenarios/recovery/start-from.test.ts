import { beforeAll, describe, expect, it, vi } from 'vitest';
import { clusterInfoOf } from '../../../../functions/admin/spec/cluster-info.ts';
import { MINUTE } from '../../../../shared/core/clock.ts';
import { beginRotation } from '../../../../shared/pki/rotation.ts';
import { inService } from '../../world/actual-state.ts';
import { AUTHORITIES } from '../../world/aws/secrets.ts';
import { aCluster, CONTROL_PLANE, scriptsRun, WORKERS } from '../support/cluster.ts';
import { KEPT, snapshotsOf, successorOf } from '../support/start-from.ts';

let old;

beforeAll(async () => {
  old = await aCluster({ workers: 2 });
  old.cluster.controllers.deploy({ name: 'shop', replicas: 2 });
  await old.runFor(32 * MINUTE);
  await old.tearDown();
});

const keptSnapshots = () => snapshotsOf(old);
const successor = (changes) => successorOf(old, changes);

describe('a new stack that starts from what was kept', () => {
  it('restores the freshest valid snapshot, never runs init, and gives the workloads new nodes', async () => {
    const { simulation, create } = await successor();
    await create();
    simulation.bucket.newestFirst()[0].isCorrupt = true;

    await simulation.create(2).settle();

    const { nodes, pods, manifests } = simulation.cluster.store;
    const workers = inService(simulation, WORKERS);
    const shop = pods.list().filter(({ name }) => name.startsWith('shop'));
    const scripts = simulation.hosts
      .of(CONTROL_PLANE)
      .filter(({ id }) => !old.hosts.all.has(id))
      .flatMap(scriptsRun);
    expect(scripts.filter((script) => script !== 'prepare')).toEqual(['restore', 'join', 'join']);
    expect(
      nodes
        .list()
        .map(({ name }) => name)
        .sort(),
    ).toEqual([...inService(simulation, CONTROL_PLANE), ...workers].sort());
    expect(shop.map(({ node }) => workers.includes(node))).toEqual([true, true]);
    expect(manifests.get('ConfigMap kube-proxy').data['kubeconfig.conf']).toContain(simulation.spec.apiHost);
    expect(simulation.authorities.versions).toEqual(old.authorities.versions);
  });

  it('is marked as initialised although reads lag behind writes', async () => {
    const { simulation, create } = await successor();
    simulation.cloud.faults.add({ kind: 'lagging-reads', delay: MINUTE });

    await create();

    expect(simulation.authorities.versions).toEqual(old.authorities.versions);
  });

  it('takes only the snapshot that is named', async () => {
    const { id } = old.bucket.newestFirst()[1].snapshot;
    const { simulation, create } = await successor({ startFrom: { ...KEPT, snapshot: id } });

    await create();

    expect([...simulation.bucket.stored.keys()]).toEqual([id]);
  });

  const otherCluster = { ...AUTHORITIES, kubernetes: { certificate: 'another' } };
  const archiveWith = (note, snapshots = keptSnapshots) => ({
    kept: { archive: { snapshots, readClusterInfo: async () => note() } },
  });

  it('can be created again after a try that took its copy through a switch', async () => {
    const copy = await beginRotation(old.pki, AUTHORITIES, { credentials: ['authorities'] }, 0);
    const { kept } = archiveWith(() => ({
      ...clusterInfoOf(old.spec, AUTHORITIES),
      lastSwitch: { at: 0, generation: 1 },
    }));
    const authorities = { read: async () => ({ text: JSON.stringify({ format: 2, ...copy }) }) };
    const { simulation, create } = await successor({ kept: { ...kept, authorities } });
    vi.spyOn(simulation.pki, 'crossSign').mockResolvedValueOnce('first').mockResolvedValueOnce('second');
    vi.spyOn(simulation.storage.table, 'write').mockRejectedValueOnce(new Error('the function died'));
    await expect(create()).rejects.toThrow('the function died');

    await create();

    expect(simulation.authorities.versions.map(({ text }) => JSON.parse(text).crossCertificate)).toEqual(['first']);
  });

  it.each([
    ['still has machines (i-0a)', { kept: { machines: async () => ['i-0a'] } }],
    ['name was fixed when the cluster was first created: set it to demo', { settings: { name: 'copy' } }],
    [
      'it may run in the account 210987654321',
      { startFrom: { ...KEPT, authorities: KEPT.authorities.replace('123456789012', '210987654321') } },
    ],
    [
      'neither run in us-east-1 nor been replicated there',
      { startFrom: { ...KEPT, authorities: KEPT.authorities.replace('east', 'west') } },
    ],
    [
      'still has machines (i-0b)',
      { startFrom: { ...KEPT, oldClusterIsGone: true }, kept: { machines: async () => ['i-0b'] } },
    ],
    ['podCidr was fixed', { settings: { podCidr: '172.16.0.0/16' } }],
    ['set kubernetesVersion to 1.34.3', { settings: { kubernetesVersion: '1.33.4' } }],
    ['set etcdVersion to 3.6', { settings: { etcdVersion: '3.5.26' } }],
    ['holds no snapshot 20200101T000000.000Z', { startFrom: { ...KEPT, snapshot: '20200101T000000.000Z' } }],
    ['there is no secret', { kept: { authorities: { read: async () => undefined } } }],
    ['there is no bucket old-bucket', archiveWith(() => undefined)],
    [
      'the secret is from before the rotation of 1970',
      archiveWith(() => ({ ...clusterInfoOf(old.spec, AUTHORITIES), lastSwitch: { at: 0, generation: 1 } })),
    ],
    ['are of different clusters', archiveWith(() => clusterInfoOf(old.spec, otherCluster))],
    [
      'holds no snapshot at all',
      archiveWith(
        () => clusterInfoOf(old.spec, AUTHORITIES),
        async () => [],
      ),
    ],
  ])('is refused, with nothing copied: %s', async (reason, changes) => {
    const { simulation, create } = await successor(changes);

    await expect(create()).rejects.toThrow(reason);

    expect([...simulation.authorities.versions, ...simulation.bucket.stored]).toEqual([]);
  });
});
