import { SSM } from '@aws-sdk/client-ssm';
import { beforeAll, expect, it } from 'vitest';
import { eventually } from '../../support/lab.ts';

/** Commands that come late, twice or malformed, sent as Muster would send them to machines that are in service. */
export function scripts(lab) {
  let ssm;
  let documents;
  let worker;
  let controlPlane;

  beforeAll(async () => {
    ssm = await lab.client(SSM);
    const { Commands } = await lab.aws('ssm', 'list-commands');
    const named = (script) =>
      Commands.find(({ DocumentName }) => DocumentName.includes(`Documents${script}`)).DocumentName;
    documents = { prepare: named('prepare'), init: named('init'), join: named('join') };
    const { nodes } = await lab.settled();
    const attemptOf = async ({ id }) => (await lab.onMachine(id, `cat /var/lib/muster/${id}/attempt`)).trim();
    for (const node of nodes.filter(({ group }) => group === 'general'))
      worker = { id: node.id, attempt: Number(await attemptOf(node)) };
    controlPlane = nodes.find(({ group }) => group === 'control-plane').id;
  });

  function send(script, id, parameters) {
    const extra = {
      prepare: {
        KubernetesVersion: '1.34.3',
        ArtifactMirror: 'http://198.18.0.1',
        EtcdVersion: 'none',
        EtcdMirror: 'http://198.18.0.1',
        EcrProvider: 'none',
        NodeFiles: 'AAAA',
      },
      init: { ApiHost: 'api.invalid' },
    }[script];
    const lists = Object.entries({ ...extra, ...parameters }).map(([name, value]) => [name, [value]]);
    return ssm.sendCommand({
      DocumentName: documents[script],
      InstanceIds: [id],
      Parameters: Object.fromEntries(lists),
    });
  }

  async function order(script, id, attempt, secondsLeft = 600) {
    const Orders = `${id}:${attempt}:${Math.floor(Date.now() / 1000) + secondsLeft}:`;
    const { CommandId } = (await send(script, id, { Orders })).Command;
    return eventually(async () => {
      const result = await ssm.getCommandInvocation({ CommandId, InstanceId: id });
      expect(['Success', 'Failed']).toContain(result.Status);
      return `${result.Status}: ${result.StandardOutputContent}`;
    });
  }

  const kubeletPid = (id) => lab.onMachine(id, 'systemctl show kubelet --property MainPID');

  it('returns the first result for a repeat, and refuses an old or an expired command entry, changing nothing', async () => {
    const { id, attempt } = worker;
    const before = await kubeletPid(id);

    expect(await order('prepare', id, attempt)).toMatch(/^Success: recipient: /);
    expect(await order('join', id, attempt)).toMatch(/^Success: .*This node has joined the cluster/s);
    expect(await order('prepare', id, attempt - 1)).toBe(
      `Failed: attempt ${attempt - 1} came after attempt ${attempt}\n`,
    );
    expect(await order('prepare', id, attempt + 1, -1)).toBe('Failed: the order had expired when it arrived\n');
    expect(await kubeletPid(id)).toBe(before);
  });

  it('never wipes a voter, nor starts a cluster on one', async () => {
    const before = await kubeletPid(controlPlane);

    expect(await order('prepare', controlPlane, 9)).toBe('Failed: this machine holds etcd data, and is never wiped\n');
    expect(await order('init', controlPlane, 9)).toBe('Failed: this machine holds etcd data already\n');
    expect(await kubeletPid(controlPlane)).toBe(before);
  });

  it.each([
    ['prepare', 'Orders', "x'; touch /owned; '"],
    ['prepare', 'KubernetesVersion', '1.34.3\ntouch /owned'],
    ['prepare', 'ArtifactMirror', 'http://x/$(touch /owned)'],
    ['prepare', 'EtcdVersion', 'none; touch /owned'],
    ['prepare', 'EtcdMirror', 'http://x/$(touch /owned)'],
    ['prepare', 'EcrProvider', 'http://x/$(touch /owned)'],
    ['prepare', 'NodeFiles', "AAAA'; touch /owned; '"],
    ['init', 'ApiHost', '{{ ssm:/secret }}'],
  ])('is not sent %s with the %s %j', async (script, name, value) => {
    await expect(send(script, worker.id, { Orders: 'x', [name]: value })).rejects.toMatchObject({
      name: 'InvalidParameters',
      message: expect.stringContaining(`"${name}"`),
    });
  });

  it.sequential("leaves neither its key nor the opened files on any machine, and unpins the API's name", async () => {
    for (const { id } of (await lab.settled()).nodes) {
      expect(await lab.onMachine(id, 'find /run/muster -mindepth 1; grep muster-init /etc/hosts || true')).toBe('');
    }
  });
}
