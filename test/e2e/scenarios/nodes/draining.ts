import { expect, it, onTestFinished } from 'vitest';
import { eventually } from '../../support/lab.ts';
import { isReady } from '../../support/readiness.ts';
import { workerGroup } from '../../support/workers.ts';

const labels = { app: 'solo' };
const image = 'lab.local/busybox:1';

/** It keeps serving after its endpoint is removed. It is slower still to start, so an ordinary eviction leaves a gap. */
const SERVER =
  'sleep 8; mkdir /www; echo served >/www/index.html; httpd -f -p 8080 -h /www & trap "sleep 5; exit" TERM; wait';

const deployment = {
  apiVersion: 'apps/v1',
  kind: 'Deployment',
  metadata: { name: 'solo', annotations: { 'muster/surge-before-drain': 'true' } },
  spec: {
    selector: { matchLabels: labels },
    template: {
      metadata: { labels },
      spec: {
        containers: [
          {
            name: 'server',
            image,
            command: ['sh', '-c', SERVER],
            readinessProbe: { tcpSocket: { port: 8080 }, periodSeconds: 1 },
          },
        ],
      },
    },
  },
};

const service = {
  apiVersion: 'v1',
  kind: 'Service',
  metadata: { name: 'solo' },
  spec: { selector: labels, ports: [{ port: 8080 }] },
};

const budget = {
  apiVersion: 'policy/v1',
  kind: 'PodDisruptionBudget',
  metadata: { name: 'solo' },
  spec: { minAvailable: 1, selector: { matchLabels: labels } },
};

/** Prints one line for each request, from the first that is answered. */
function clientOn(nodeName, address) {
  const ask = `wget -q -T 20 -O - http://${address}:8080/ 2>&1`;
  const script = `trap exit TERM; until ${ask} | grep served; do sleep 0.2; done; while :; do ${ask}; sleep 0.1; done`;
  const containers = [{ name: 'client', image, command: ['sh', '-c', script] }];
  return { apiVersion: 'v1', kind: 'Pod', metadata: { name: 'solo-client' }, spec: { nodeName, containers } };
}

export function draining(lab) {
  it('keeps a single replica that opted in answering, and reports each step on the Node', async () => {
    const objects = ['deployment/solo', 'service/solo', 'pdb/solo', 'pod/solo-client'];
    onTestFinished(() => lab.run('kubectl', 'delete', '--ignore-not-found', '--wait=false', ...objects));
    const servers = async () => (await lab.get('pods', '-l', 'app=solo')).items;
    const answers = async () => (await lab.run('kubectl', 'logs', 'solo-client')).trim().split('\n');

    await lab.apply({ apiVersion: 'v1', kind: 'List', items: [deployment, service, budget] });
    // A request from before kube-proxy knew the Service would misdirect a later one from the same port.
    const victim = await eventually(async () => {
      const [pod = {}] = await servers();
      expect(isReady(pod)).toBe(true);
      return pod.spec.nodeName;
    });
    const other = (await workerGroup(lab)).ids.find((id) => id !== victim);
    await lab.apply(clientOn(other, (await lab.get('service', 'solo')).spec.clusterIP));
    await eventually(async () => expect(await answers()).toContain('served'));
    const declared = await lab.get('deployment', 'solo');

    const instance = ['--instance-id', victim, '--no-should-decrement-desired-capacity'];
    await lab.aws('autoscaling', 'terminate-instance-in-auto-scaling-group', ...instance);
    await eventually(async () => expect((await lab.explain(victim)).state).toBe('left'));
    const untilGone = (await answers()).length;
    await eventually(async () => expect((await answers()).length).toBeGreaterThan(untilGone));

    expect(new Set(await answers())).toEqual(new Set(['served']));
    expect((await servers()).map(isReady)).toEqual([true]);
    const { metadata, spec } = await lab.get('deployment', 'solo');
    expect({ generation: metadata.generation, spec }).toEqual({
      generation: declared.metadata.generation,
      spec: declared.spec,
    });

    const { items } = await lab.get('events', '--field-selector', `involvedObject.name=${victim},source=muster`);
    expect(items.map(({ reason }) => reason)).toEqual(
      expect.arrayContaining(['Draining', 'Cordoned', 'Surging', 'Drained', 'Terminating']),
    );
    await lab.settled();
  });
}
