import { expect, it } from 'vitest';
import { overlaps } from '../../../../shared/core/cidr.ts';
import { eventually } from '../../support/lab.ts';
import { addWorkers } from '../../support/workers.ts';
import { untilDenying } from '../../support/workloads/tenant.ts';

export function restores(lab) {
  const muster = async (...args) => JSON.parse(await lab.run('muster', ...args, '--json'));

  /** Ranges are allocated in turn, and from the lowest again after a restore. */
  async function skipRanges(count) {
    const names = Array.from({ length: count }, (_, index) => `placeholder-${index}`);
    const items = names.map((name) => ({ apiVersion: 'v1', kind: 'Node', metadata: { name } }));
    await lab.apply({ apiVersion: 'v1', kind: 'List', items });
    await eventually(async () =>
      expect((await lab.get('nodes')).items.filter(({ spec }) => !spec.podCIDR)).toEqual([]),
    );
    await lab.run('kubectl', 'delete', 'node', ...names);
  }

  it("gets a deleted namespace back with --to and undoes that, and a later worker's pods have addresses in its Node's range", async () => {
    await lab.run('kubectl', 'create', 'namespace', 'deleted');
    await lab.run('kubectl', 'create', 'secret', 'generic', 'word', '-n', 'deleted', '--from-literal=word=back');
    await muster('backup');
    const beforeDeletion = new Date().toISOString();
    await lab.run('kubectl', 'delete', 'namespace', 'deleted');
    await muster('backup');
    await skipRanges(20);
    const [late] = await addWorkers(lab);
    await lab.settled();
    const first = await lab.get('node', late);

    await muster('restore', '--to', beforeDeletion, '--yes');
    await eventually(async () => expect((await lab.get('node', late)).metadata.uid).not.toBe(first.metadata.uid));
    await lab.settled();
    expect((await lab.get('secret', 'word', '-n', 'deleted')).data).toEqual({ word: btoa('back') });
    expect((await lab.get('namespace', 'deleted')).status.phase).toBe('Active');
    const second = await lab.get('node', late);
    expect(second.spec.podCIDR).not.toBe(first.spec.podCIDR);
    const undoing = (await muster('backup', 'list')).snapshots.find(({ undoes }) => undoes);
    await muster('restore', undoing.id, '--yes');

    await eventually(async () =>
      expect([first, second].map(({ metadata }) => metadata.uid)).not.toContain(
        (await lab.get('node', late)).metadata.uid,
      ),
    );
    const { commands } = await lab.settled();
    expect((await lab.try('kubectl', ['get', 'namespace', 'deleted'])).stderr).toContain('NotFound');
    // The webhook's backend may have run on the worker that was wiped.
    await untilDenying(lab);
    const spec = {
      nodeName: late,
      containers: [{ name: 'main', image: 'lab.local/busybox:1', command: ['sleep', '600'] }],
    };
    await lab.apply({ apiVersion: 'v1', kind: 'Pod', metadata: { name: 'addressed' }, spec });
    await eventually(async () => {
      const [pod, node] = [await lab.get('pod', 'addressed'), await lab.get('node', late)];
      expect(overlaps(node.spec.podCIDR, `${pod.status.podIP}/32`)).toBe(true);
    });
    await lab.run('kubectl', 'delete', 'pod', 'addressed', '--now');
    expect(commands[0]).toMatchObject({
      command: `muster restore ${undoing.id}`,
      by: expect.stringMatching(/^arn:aws:iam:/),
    });
  });

  it('skips the volume and the database that hold the alarm CORRUPT, at the cost of one machine each', async () => {
    const { etcd, failures: earlier } = await lab.settled();
    const { snapshot } = await muster('backup');
    await lab.run('kubectl', 'create', 'configmap', 'doubtful');
    await lab.onMachine(
      etcd[0].name,
      `cd /etc/kubernetes/pki/etcd
      curl -fsS --cacert ca.crt --cert healthcheck-client.crt --key healthcheck-client.key \\
        --data '{"action":"ACTIVATE","alarm":"CORRUPT","memberID":"1"}' https://127.0.0.1:2379/v3/maintenance/alarm`,
    );

    const printed = await lab.run('muster', 'restore', 'freshest', '--yes');

    const { recovery, failures } = await eventually(async () => {
      expect((await lab.try('kubectl', ['get', 'configmap', 'doubtful'])).stderr).toContain('NotFound');
      return lab.status();
    });
    expect(recovery).toMatchObject({
      restored: { snapshotId: snapshot.id },
      refused: [expect.stringMatching(/^vol-/), expect.any(String)],
    });
    expect(printed).toContain(`Muster refused snapshot ${recovery.refused[1]}, which is corrupt.`);
    expect(failures).toHaveLength(earlier.length + 2);
    expect(JSON.stringify(failures)).toContain('the alarm CORRUPT');
  });
}
