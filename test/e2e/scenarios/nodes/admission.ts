import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it, onTestFinished } from 'vitest';
import { exemptingExpression } from '../../../../shared/nodes/join/admission/match-condition.ts';
import { memberNames, untilReplaced, untilWriting } from '../../support/control-plane.ts';
import { customTaints, eventually } from '../../support/lab.ts';
import { signedRequestFor } from '../../support/signing-requests.ts';
import { addWorkers, untilState } from '../../support/workers.ts';
import { scaleBackend, tryForbiddenWrite, untilDenying, WEBHOOK } from '../../support/workloads/tenant.ts';

const ADMISSION = 'admissionregistration.k8s.io/v1';
const labels = { probe: 'exemption' };
const account = (name, namespace = 'kube-system') => `system:serviceaccount:${namespace}:${name}`;
/** The user that the token of a pod on that node authenticates as. */
const on = (nodeName) => ({ 'authentication.kubernetes.io/node-name': [nodeName] });

const object = (apiVersion, kind, metadata, rest) => ({ apiVersion, kind, metadata: { ...metadata, labels }, ...rest });
const node = (name) => object('v1', 'Node', { name });
const lease = object('coordination.k8s.io/v1', 'Lease', { name: 'i-old', namespace: 'kube-node-lease' });
const configMap = object('v1', 'ConfigMap', { name: 'i-new', namespace: 'kube-system' });
const request = { ...signedRequestFor('probe', '/CN=probe'), metadata: { name: 'probe', labels } };

function pod(daemonSet, nodeName, namespace = 'kube-system', rest = {}) {
  const nodeSelectorTerms = [{ matchFields: [{ key: 'metadata.name', operator: 'In', values: [nodeName] }] }];
  const affinity = { nodeAffinity: { requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms } } };
  const spec = { affinity, containers: [{ name: 'main', image: 'none' }], ...rest };
  return object('v1', 'Pod', { generateName: `${daemonSet}-`, namespace }, { spec });
}

function binding(name, nodeName, namespace) {
  const path = `/api/v1/namespaces/${namespace}/pods/${name}/binding`;
  return object('v1', 'Binding', { name, namespace }, { target: { name: nodeName }, path });
}

const EXEMPT = [
  ['system:node:i-new', node('i-new')],
  ['system:node:i-old', lease, { group: 'system:nodes' }],
  ['system:bootstrap:abcdef', request, { group: 'system:bootstrappers' }],
  ['muster:join', configMap],
  [account('node-controller'), node('i-new')],
  [account('cilium-operator'), node('i-new')],
  [account('daemon-set-controller'), pod('kube-proxy', 'i-new')],
  [account('daemon-set-controller'), pod('cilium', 'i-new')],
  ['system:kube-scheduler', binding('cilium-abcde', 'i-new', 'kube-system')],
];
const JUDGED = [
  ['someone', node('i-new')],
  ['someone', pod('cilium', 'i-new')],
  ['someone', request],
  ['kubernetes-admin', configMap],
  ['muster:addons', configMap],
  ['muster:control-plane', pod('cilium', 'i-new')],
  ['system:node:i-old', node('i-old'), { group: 'system:nodes' }],
  [account('node-controller'), node('i-old')],
  [account('replicaset-controller'), pod('cilium', 'i-new')],
  [account('daemon-set-controller'), pod('agent', 'i-new')],
  [account('daemon-set-controller'), pod('cilium', 'i-old')],
  [account('daemon-set-controller'), pod('cilium', 'i-new', 'default')],
  ['system:kube-scheduler', binding('cilium-abcde', 'i-old', 'kube-system')],
];

const FLANNEL = 'kube-flannel';
const CRITICAL = { hostNetwork: true, priorityClassName: 'system-node-critical' };
const token = object(
  'authentication.k8s.io/v1',
  'TokenRequest',
  {},
  { path: '/api/v1/namespaces/kube-system/serviceaccounts/default/token' },
);
const block = object('crd.projectcalico.org/v1', 'IPAMBlock', { name: '10-0-0-0-26' });
const BLOCKS = {
  group: 'crd.projectcalico.org',
  scope: 'Cluster',
  names: { kind: 'IPAMBlock', plural: 'ipamblocks' },
  versions: [{ name: 'v1', served: true, storage: true, schema: { openAPIV3Schema: { type: 'object' } } }],
};

const OF_OWN_NETWORK = [
  [account('daemon-set-controller'), pod('aws-node', 'i-new', 'kube-system', CRITICAL)],
  [account('daemon-set-controller'), pod('kube-flannel-ds', 'i-new', FLANNEL, CRITICAL)],
  ['system:kube-scheduler', binding('kube-flannel-ds-abcde', 'i-new', FLANNEL)],
  [account('flannel', FLANNEL), node('i-new'), { extra: on('i-new') }],
  [account('calico-node'), token, { extra: on('i-new') }],
  [account('calico-node', 'calico-system'), block, { extra: on('i-new') }],
  [account('cilium-operator'), node('i-new'), { extra: on('i-old') }],
  [account('daemon-set-controller'), pod('kube-proxy', 'i-new')],
];
const NOT_OF_OWN_NETWORK = [
  ['someone', pod('aws-node', 'i-new', 'kube-system', CRITICAL)],
  ['someone', binding('kube-flannel-ds-abcde', 'i-new', FLANNEL)],
  [account('daemon-set-controller'), pod('aws-node', 'i-new', 'default', CRITICAL)],
  [account('daemon-set-controller'), pod('aws-node', 'i-old', 'kube-system', CRITICAL)],
  [account('daemon-set-controller'), pod('agent', 'i-new', 'kube-system', { hostNetwork: true })],
  [account('daemon-set-controller'), pod('agent', 'i-new', 'kube-system', { ...CRITICAL, hostNetwork: false })],
  ['system:kube-scheduler', binding('web-abcde', 'i-new', 'default')],
  ['system:kube-scheduler', binding('kube-flannel-ds-abcde', 'i-old', FLANNEL)],
  [account('flannel', 'default'), node('i-new'), { extra: on('i-new') }],
  [account('flannel', FLANNEL), node('i-new'), { extra: on('i-old') }],
  [account('flannel', FLANNEL), node('i-new')],
  [account('flannel', FLANNEL), node('i-old'), { extra: on('i-new') }],
  [account('flannel', FLANNEL), configMap, { extra: on('i-new') }],
  [account('calico-node'), block, { extra: on('i-old') }],
];

export function matchCondition(lab) {
  async function create(...items) {
    await lab.apply({ apiVersion: 'v1', kind: 'List', items });
    const names = items.map(({ kind, metadata }) => `${kind}/${metadata.name}`);
    onTestFinished(() => lab.run('kubectl', 'delete', '--wait=false', ...names));
  }

  async function expectExempt(spec, exempt, judged) {
    const metadata = { name: 'deny-probes' };
    const message = `no probes ${crypto.randomUUID()}`;
    const resourceRules = [{ apiGroups: ['*'], apiVersions: ['*'], resources: ['*/*'], operations: ['CREATE'] }];
    const policy = {
      matchConstraints: { resourceRules, objectSelector: { matchLabels: labels } },
      matchConditions: [{ name: 'under-test', expression: exemptingExpression(spec, ['i-new'], ['i-new']) }],
      validations: [{ expression: 'false', message }],
    };
    const denial = { policyName: metadata.name, validationActions: ['Deny'] };
    await create(
      { apiVersion: ADMISSION, kind: 'ValidatingAdmissionPolicy', metadata, spec: policy },
      { apiVersion: ADMISSION, kind: 'ValidatingAdmissionPolicyBinding', metadata, spec: denial },
    );
    const config = JSON.parse(await lab.run('kubectl', 'config', 'view', '--minify', '--flatten', '-o', 'json'));
    const file = join(lab.layout.folder, 'impersonating.json');

    async function answerTo([user, { path, ...manifest }, { group = 'system:authenticated', extra } = {}]) {
      // kubectl has no flag for a user's extra fields.
      Object.assign(config.users[0].user, { as: user, 'as-groups': [group, 'system:masters'], 'as-user-extra': extra });
      writeFileSync(file, JSON.stringify(config));
      const how = path ? [`--raw=${path}?dryRun=All`] : ['--dry-run=server', '--validate=false'];
      const args = ['create', `--kubeconfig=${file}`, ...how, '-f', '-'];
      const { code, stderr } = await lab.try('kubectl', args, JSON.stringify(manifest));
      // A binding's pod is looked for after admission.
      const isAdmitted = code === 0 || /pods "\S+" not found/.test(stderr);
      return `${user}, ${manifest.kind}: ${isAdmitted ? 'admitted' : stderr}`;
    }

    // Each API server learns of the policy in its own time.
    await eventually(async () => {
      for (const each of judged) expect(await answerTo(each)).toContain(`denied request: ${message}`);
    });
    for (const each of exempt) expect(await answerTo(each)).toMatch(/: admitted$/);
  }

  it("exempts a joining node's own requests from a policy, and nobody else's", () =>
    expectExempt({ network: { chart: 'cilium' } }, EXEMPT, JUDGED));

  it("exempts those of the user's own network, and of no other workload", async () => {
    const metadata = { name: `ipamblocks.${BLOCKS.group}` };
    await create(
      { apiVersion: 'v1', kind: 'Namespace', metadata: { name: FLANNEL } },
      { apiVersion: 'apiextensions.k8s.io/v1', kind: 'CustomResourceDefinition', metadata, spec: BLOCKS },
    );
    await eventually(() => lab.get('serviceaccount', 'default', `--namespace=${FLANNEL}`));

    await expectExempt({}, OF_OWN_NETWORK, NOT_OF_OWN_NETWORK);
  });
}

/** Ends with one more worker. */
export function deadWebhook(lab, day) {
  it('is rebuilt when all are killed, takes a new worker, and lets no write past the policy', async () => {
    const before = memberNames(await lab.settled());
    await scaleBackend(lab, 0);
    await eventually(async () => expect(await tryForbiddenWrite(lab)).toContain('failed calling webhook'));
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

    expect(await tryForbiddenWrite(lab)).toContain(`failed calling webhook "${WEBHOOK}"`);
    expect(day.writer.writes).toEqual([]);
    expect((await lab.status()).failures).toEqual([]);

    await scaleBackend(lab, 2);
    await untilDenying(lab);
    await untilWriting(day.writer);
    const [restored] = memberNames(await untilReplaced(lab, before, before.length));
    expect(customTaints(await lab.get('node', restored))).toMatchObject([
      { key: 'node-role.kubernetes.io/control-plane' },
    ]);
    await eventually(async () => {
      const { webhooks } = await lab.get('validatingwebhookconfiguration', 'lived-in');
      expect(webhooks[0].matchConditions).toBeUndefined();
    });
  });
}
