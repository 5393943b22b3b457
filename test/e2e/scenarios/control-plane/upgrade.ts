import { expect, it, onTestFinished } from 'vitest';
import { parse } from 'yaml';
import { MINUTE } from '../../../../shared/core/clock.ts';
import { memberNames, untilReplaced, untilWriting } from '../../support/control-plane.ts';
import { eventually } from '../../support/lab.ts';
import { isReady } from '../../support/readiness.ts';
import { expectNoFailedRequests } from '../../support/workloads/availability.ts';
import { startBudgetedService } from '../../support/workloads/budgeted-service.ts';

export const [OLD_VERSION, NEW_VERSION] = ['1.33.4', '1.34.3'];
/** It replaces five machines in turn. */
const LONG = { timeout: 25 * MINUTE };

/** Needs three control-plane nodes and two workers at the old version. */
export function upgrade(lab, day) {
  async function systemPods(selector) {
    const { items } = await lab.get('pods', '-n', 'kube-system', '-l', selector);
    return items.map((pod) => ({
      node: pod.spec.nodeName,
      image: pod.spec.containers[0].image,
      isReady: isReady(pod),
    }));
  }

  it(
    `goes from ${OLD_VERSION} to ${NEW_VERSION} by a deploy, fails no request, and keeps a service answering`,
    LONG,
    async () => {
      const old = (await lab.settled()).nodes.map(({ id }) => id);
      expect(old).toHaveLength(5);
      const service = await startBudgetedService(lab);
      onTestFinished(() => service.stop());
      async function untilAnsweredOn(ids) {
        const from = new Date();
        for (const id of ids) await service.startClientOn(id);
        const answered = () => service.answers.flatMap(({ instanceId, at }) => (at > from ? instanceId : []));
        await eventually(() => expect(answered()).toEqual(expect.arrayContaining(ids)));
      }
      await untilAnsweredOn(old);
      const dnsNodes = async () => new Set((await systemPods('k8s-app=kube-dns')).map(({ node }) => node));
      expect((await dnsNodes()).size).toBe(2);

      const startedAt = Date.now();
      const change = async () => {
        day.version = NEW_VERSION;
        await lab.lab('deploy', '--config', day.sized(3));

        for (let left = old.length - 1; left >= 0; left--) {
          await eventually(async () => {
            const { nodes } = await lab.status();
            for (const { id, state } of nodes) if (state === 'InService') await service.startClientOn(id);
            expect(nodes.filter(({ id }) => old.includes(id)).length).toBeLessThanOrEqual(left);
          });
        }
        // The last of them may leave two control-plane nodes in one zone, and so set off another replacement.
        await eventually(async () => {
          const zones = (await lab.status()).nodes.flatMap(({ group, zone }) =>
            group === 'control-plane' ? zone : [],
          );
          expect([zones.length, new Set(zones).size]).toEqual([3, 3]);
        });
        await untilReplaced(lab, old, 3);
      };
      await expectNoFailedRequests(lab, day.writer, change, { fromPod: false });
      const status = await lab.settled();
      console.log(`the upgrade took ${Math.round((Date.now() - startedAt) / 1000)} s`);

      const nodes = (await lab.get('nodes')).items;
      expect(nodes.map((node) => node.status.nodeInfo.kubeletVersion)).toEqual(Array(5).fill(`v${NEW_VERSION}`));
      for (const id of memberNames(status)) {
        const version = await lab.onMachine(id, 'curl -sSk https://127.0.0.1:6443/version');
        expect(JSON.parse(version).gitVersion).toBe(`v${NEW_VERSION}`);
        const { clusters } = parse(await lab.onMachine(id, 'cat /etc/kubernetes/kubelet.conf'));
        const { addresses } = nodes.find(({ metadata }) => metadata.name === id).status;
        expect(addresses.map(({ address }) => `https://${address}:6443`)).toContain(clusters[0].cluster.server);
      }
      const running = (image, count) => Array(count).fill(expect.objectContaining({ image, isReady: true }));
      await eventually(async () => {
        expect(await systemPods('k8s-app=kube-proxy')).toEqual(
          running(`registry.k8s.io/kube-proxy:v${NEW_VERSION}`, 5),
        );
        expect(await systemPods('k8s-app=kube-dns')).toEqual(running('registry.k8s.io/coredns/coredns:v1.12.1', 2));
      });
      expect((await dnsNodes()).size).toBe(2);
      const kubelet = parse(await lab.onMachine(nodes[0].metadata.name, 'cat /var/lib/kubelet/config.yaml'));
      expect(kubelet).toMatchObject({ clusterDNS: ['100.64.0.10'], authentication: { anonymous: { enabled: false } } });
      await eventually(() => lab.get('mutatingadmissionpolicy/muster-pod-roles'));

      await untilAnsweredOn(status.nodes.map(({ id }) => id));
      await untilWriting(day.writer);
      console.log(`${day.writer.writes.length} writes, ${service.answers.length} requests to the service`);
      expect({
        service: service.answers.filter(({ text }) => text !== 'served'),
        api: await day.writer.failures(),
        lost: await day.writer.lost(),
      }).toEqual({ service: [], api: [], lost: [] });
    },
  );
}
