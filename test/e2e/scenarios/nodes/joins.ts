import { copyFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, it } from 'vitest';
import { eventually } from '../../support/lab.ts';
import { isReady } from '../../support/readiness.ts';
import { signedRequestFor } from '../../support/signing-requests.ts';
import {
  addWorkersWithSetup,
  bootstrapTokens,
  interceptJoin,
  nodeNames,
  prepareOutputs,
  resize,
  tokenValue,
  untilState,
} from '../../support/workers.ts';

const UNTIL_RELEASED = 'until [[ -e /released ]]; do sleep 0.5; done';
const FAIL_ONCE =
  '[[ -e /failed ]] || { touch /failed; $real "$@"; cp /var/lib/kubelet/pki/kubelet-client-current.pem /failed; exit 1; }';
// It also prints its token, as a careless wrapper might.
const ALWAYS_FAIL = `touch /etc/kubernetes/kubelet.conf; $real "$@"; grep -o 'tlsBootstrapToken[^}]*' "$3"; exit 1`;

/** Three workers that join at the same time, each rigged for one test. */
export function joins(lab) {
  let held;
  let retrying;
  let failing;

  beforeAll(async () => {
    [held, retrying, failing] = await addWorkersWithSetup(lab, 3, async (first, second, third) => {
      await interceptJoin(lab, first, UNTIL_RELEASED);
      await interceptJoin(lab, second, FAIL_ONCE);
      await lab.onMachine(second, 'rm /usr/local/bin/kubelet');
      await interceptJoin(lab, third, ALWAYS_FAIL);
    });
  });

  afterAll(async () => {
    // The one that was abandoned has a replacement, which may be in the middle of its join.
    await lab.settled();
    await resize(lab, 2);
    await lab.settled();
  });

  const tokensOf = async (id) =>
    (await bootstrapTokens(lab)).filter(({ metadata }) => JSON.stringify(metadata).includes(id));

  it("cannot use its token to become another node, or to get anything but a kubelet's certificate", async () => {
    const id = held;
    const token = await eventually(async () => tokenValue((await tokensOf(id))[0]));
    const other = (await nodeNames(lab))[0];
    const thief = join(lab.layout.folder, 'thief');
    copyFileSync(lab.layout.kubeconfig, thief);
    await lab.run('kubectl', `--kubeconfig=${thief}`, 'config', 'set-credentials', 'thief', `--token=${token}`);
    const kubectl = (args, input) => lab.try('kubectl', [`--kubeconfig=${thief}`, '--user=thief', ...args], input);
    const asThief = (manifest) => kubectl(['create', '--validate=false', '-f', '-'], JSON.stringify(manifest));

    const forged = {
      'another-node': `/O=system:nodes/CN=system:node:${other}`,
      'a-new-node': '/O=system:nodes/CN=system:node:i-00000000000000000',
      'an-administrator': `/O=system:masters/O=system:nodes/CN=system:node:${id}`,
    };
    for (const [name, subject] of Object.entries(forged)) {
      await eventually(async () => expect(await asThief(signedRequestFor(name, subject))).toMatchObject({ code: 0 }));
      const { status } = await eventually(async () => {
        const request = await lab.get('csr', name);
        expect(request.status.conditions).toBeDefined();
        return request;
      });
      expect(status.conditions.map(({ type }) => type)).toEqual(['Denied']);
      expect(status.certificate).toBeUndefined();
    }
    expect((await asThief({ apiVersion: 'v1', kind: 'Node', metadata: { name: 'stolen' } })).stderr).toContain(
      'forbidden',
    );

    await lab.onMachine(id, 'touch /released');
    await untilState(lab, id, 'joined');
    expect(isReady(await lab.get('node', id))).toBe(true);
    await eventually(async () => expect((await kubectl(['get', 'csr'])).stderr).toMatch(/Unauthorized|logged in/));
  });

  it('downloads a missing kubelet, and wipes a failed attempt before the next', async () => {
    const id = retrying;
    await untilState(lab, id, 'joined');

    const { timeline } = await lab.explain(id);
    const prepared = await prepareOutputs(lab, id);
    expect(timeline.map(({ text }) => text)).toContain('kubeadm join failed; trying again');
    expect(
      prepared.map((output) => [/downloading \S+kubelet/.test(output), /\[reset\] Deleting/.test(output)]),
    ).toEqual([
      [true, false],
      [false, true],
    ]);
    expect(
      await lab.onMachine(
        id,
        'test -s /failed; cmp -s /failed /var/lib/kubelet/pki/kubelet-client-current.pem || echo new',
      ),
    ).toBe('new\n');
  });

  it("that keeps failing is abandoned, and is explained by kubeadm's own output", async () => {
    await untilState(lab, failing, 'abandoned');
    await eventually(async () => expect((await lab.ask('inventory')).instances).not.toContain(failing));

    const explanation = await lab.run('muster', 'explain', failing);
    expect(await tokensOf(failing)).toEqual([]);
    expect(explanation).toContain('abandoned, because kubeadm join failed on attempt 3');
    expect(explanation).toContain('[ERROR FileAvailable--etc-kubernetes-kubelet.conf]');
    expect(await nodeNames(lab)).not.toContain(failing);
    expect((await lab.try('muster', ['status'])).stdout).toContain(failing);
  });
}
