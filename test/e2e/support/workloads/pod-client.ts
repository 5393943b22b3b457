/** A pod that reads from the `kubernetes` Service over one kept connection, and watches over another. */
import { expect } from 'vitest';
import { SECOND } from '../../../../shared/core/clock.ts';
import { eventually } from '../lab.ts';

const name = 'api-client';
const metadata = { name };
const PATH = '/api/v1/namespaces/default/configmaps';

/** kubectl's proxy keeps its connection, and sends no request again. */
const READ = `kubectl proxy >/dev/null & until wget -qO /dev/null 127.0.0.1:8001/version 2>/dev/null; do sleep 0.2; done
while :; do wget -qO /dev/null -T 15 127.0.0.1:8001${PATH}/kube-root-ca.crt && echo ok; sleep 0.1; done`;
const WATCH = `while :; do
kubectl get --raw '${PATH}?watch=1&fieldSelector=metadata.name=${name}' | while read -r _; do echo ok; done
done`;

const container = (name, script) => ({ name, image: 'lab.local/network:1', command: ['sh', '-c', script] });
const containers = [container('read', READ), container('watch', WATCH)];
const rbac = 'rbac.authorization.k8s.io';

const OBJECTS = [
  { apiVersion: 'v1', kind: 'ServiceAccount', metadata },
  { apiVersion: 'v1', kind: 'ConfigMap', metadata },
  {
    apiVersion: `${rbac}/v1`,
    kind: 'Role',
    metadata,
    rules: [{ apiGroups: [''], resources: ['configmaps'], verbs: ['get', 'watch'] }],
  },
  {
    apiVersion: `${rbac}/v1`,
    kind: 'RoleBinding',
    metadata,
    roleRef: { apiGroup: rbac, kind: 'Role', name },
    subjects: [{ kind: 'ServiceAccount', name, namespace: 'default' }],
  },
  {
    apiVersion: 'v1',
    kind: 'Pod',
    metadata,
    spec: { serviceAccountName: name, terminationGracePeriodSeconds: 1, containers },
  },
];

/** Resolves once both are connected. */
export async function startPodClient(lab) {
  async function linesOf(container) {
    const log = await lab.run('kubectl', 'logs', name, '--container', container, '--timestamps');
    return [...log.matchAll(/^(\S+) (.*)$/gm)].map(([, time, text]) => ({ at: Date.parse(time), text }));
  }
  async function untilServed(container, since) {
    await eventually(async () =>
      expect((await linesOf(container)).filter(({ at, text }) => text === 'ok' && at > since)).not.toEqual([]),
    );
  }

  await lab.apply({ apiVersion: 'v1', kind: 'List', items: OBJECTS });
  for (const { name } of containers) await untilServed(name, 0);
  const startedAt = Date.now();

  return {
    /** Waits until the watch has seen a change and a read has succeeded, and returns every error since the start. */
    async stop() {
      const changedAt = Date.now();
      await lab.run('kubectl', 'annotate', 'configmap', name, 'changed=yes');
      for (const { name } of containers) await untilServed(name, changedAt);
      const lines = [...(await linesOf('read')), ...(await linesOf('watch'))];
      await lab.run('kubectl', 'delete', 'pod,rolebinding,role,serviceaccount,configmap', name);
      // etcd itself fails a read that is under way as its leader changes.
      const moves = (await lab.journal()).filter(({ text }) => text.includes('"move-leader"'));
      const isDropped = ({ at, text }) => / 500 /.test(text) && moves.some((move) => Math.abs(move.at - at) < SECOND);
      return lines.filter((line) => line.at > startedAt && line.text !== 'ok' && !isDropped(line));
    },
  };
}
