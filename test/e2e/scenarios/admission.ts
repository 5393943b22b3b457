import { expect, it, onTestFinished } from 'vitest';
import { exemptingExpression } from '../../../shared/join/match-condition.ts';
import { namesOf, untilReplaced, untilWriting } from '../support/control-plane.ts';
import { chosenTaints, eventually } from '../support/lab.ts';
import { answerToForbidden, scaleBackend, untilDenying, WEBHOOK } from '../support/lived-in.ts';
import { signedRequestFor } from '../support/requests.ts';
import { addWorkers, untilState } from '../support/workers.ts';

const ADMISSION = 'admissionregistration.k8s.io/v1';
const labels = { probe: 'exemption' };
const account = (name) => `system:serviceaccount:kube-system:${name}`;

const object = (apiVersion, kind, metadata, rest) => ({ apiVersion, kind, metadata: { ...metadata, labels }, ...rest });
const node = (name) => object('v1', 'Node', { name });
const lease = object('coordination.k8s.io/v1', 'Lease', { name: 'i-old', namespace: 'kube-node-lease' });
const configMap = object('v1', 'ConfigMap', { name: 'i-new', namespace: 'kube-system' });
const request = { ...signedRequestFor('probe', '/CN=probe'), metadata: { name: 'probe', labels } };

function pod(daemonSet, nodeName, namespace = 'kube-system') {
  const nodeSelectorTerms = [{ matchFields: [{ key: 'metadata.name', operator: 'In', values: [nodeName] }] }];
  const affinity = { nodeAffinity: { requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms } } };
  const spec = { affinity, containers: [{ name: 'main', image: 'none' }] };
  return object('v1', 'Pod', { generateName: `${daemonSet}-`, namespace }, { spec });
}

const EXEMPT = [
  ['system:node:i-new', node('i-new')],
  ['system:node:i-old', lease, 'system:nodes'],
  ['system:bootstrap:abcdef', request, 'system:bootstrappers'],
  ['muster:join', configMap],
  [account('node-controller'), node('i-new')],
  [account('cilium-operator'), node('i-new')],
  [account('daemon-set-controller'), pod('kube-proxy', 'i-new')],
  [account('daemon-set-controller'), pod('cilium', 'i-new')],
];
const JUDGED = [
  ['someone', node('i-new')],
  ['someone', pod('cilium', 'i-new')],
  ['someone', request],
  ['kubernetes-admin', configMap],
  ['muster:addons', configMap],
  ['muster:control-plane', pod('cilium', 'i-new')],
  ['system:node:i-old', node('i-old'), 'system:nodes'],
  [account('node-controller'), node('i-old')],
  [account('replicaset-controller'), pod('cilium', 'i-new')],
  [account('daemon-set-controller'), pod('agent', 'i-new')],
  [account('daemon-set-controller'), pod('cilium', 'i-old')],
  [account('daemon-set-controller'), pod('cilium', 'i-new', 'default')],
];

export function matchCondition(lab) {
  it("exempts a joining node's own requests from a policy, and nobody else's", async () => {
    const metadata = { name: 'deny-probes' };
    const expression = exemptingExpression({ network: { chart: 'cilium' } }, ['i-new'], ['i-new']);
    const resourceRules = [{ apiGroups: ['*'], apiVersions: ['*'], resources: ['*'], operations: ['CREATE'] }];
    const policy = {
      matchConstraints: { resourceRules, objectSelector: { matchLabels: labels } },
      matchConditions: [{ name: 'under-test', expression }],
      validations: [{ expression: 'false', message: 'no probes' }],
    };
    const binding = { policyName: metadata.name, validationActions: ['Deny'] };
    const items = [
      { apiVersion: ADMISSION, kind: 'ValidatingAdmissionPolicy', metadata, spec: policy },
      { apiVersion: ADMISSION, kind: 'ValidatingAdmissionPolicyBinding', metadata, spec: binding },
    ];
    await lab.apply({ apiVersion: 'v1', kind: 'List', items });
    onTestFinished(() => lab.run('kubectl', 'delete', ...items.map(({ kind }) => `${kind}/${metadata.name}`)));

    async function answerTo([user, manifest, group = 'system:authenticated']) {
      const as = [`--as=${user}`, `--as-group=${group}`, '--as-group=system:masters'];
      const args = ['create', '--dry-run=server', '--validate=false', ...as, '-f', '-'];
      const { stdout, stderr } = await lab.try('kubectl', args, JSON.stringify(manifest));
      return `${user}: ${stdout}${stderr}`;
    }

    // Each API server learns of the policy in its own time.
    await eventually(async () => {
      for (const each of JUDGED) expect(await answerTo(each)).toContain('denied request: no probes');
    });
    for (const each of EXEMPT) expect(await answerTo(each)).toContain('created');
  });
}

/** Ends with one more worker. */
export function deadWebhook(lab, day) {
  it('is rebuilt when all are killed, takes a new worker, and lets no write past the policy', async () => {
    const before = namesOf(await lab.settled());
    await scaleBackend(lab, 0);
    await eventually(async () => expect(await answerToForbidden(lab)).toContain('failed calling webhook'));
    await lab.run(
      'kubectl',
      'wait',
      '--for=delete',
      '--timeout=2m',
      'pod',
      '--namespace=lived-in',
      '-l',
      'app=backend',
    );
    await lab.run('muster', 'backup');
    day.writer.forget();

    await lab.ask('kill', { instanceIds: before });
    const [worker] = await addWorkers(lab);
    await eventually(async () => {
      const members = (await lab.status()).etcd;
      const voters = members.filter(({ name, isLearner }) => !isLearner && !before.includes(name));
      expect(voters).toHaveLength(before.length);
    });
    await untilState(lab, worker, 'joined');

    expect(await answerToForbidden(lab)).toContain(`failed calling webhook "${WEBHOOK}"`);
    expect(day.writer.writes).toEqual([]);
    expect((await lab.status()).failures).toEqual([]);

    await scaleBackend(lab, 2);
    await untilDenying(lab);
    await untilWriting(day.writer);
    const [restored] = namesOf(await untilReplaced(lab, before, before.length));
    expect(chosenTaints(await lab.get('node', restored))).toMatchObject([
      { key: 'node-role.kubernetes.io/control-plane' },
    ]);
    await eventually(async () => {
      const { webhooks } = await lab.get('validatingwebhookconfiguration', 'lived-in');
      expect(webhooks[0].matchConditions).toBeUndefined();
    });
  });
}
