/** A rotation of everything, in a cluster with a tenant and the access that `ACCESS` grants. In order. */
import { X509Certificate } from 'node:crypto';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { AssumeRoleCommand, STSClient } from '@aws-sdk/client-sts';
import { decodeProtectedHeader } from 'jose';
import { beforeAll, expect, it, onTestFinished } from 'vitest';
import { MINUTE } from '../../../../shared/core/clock.ts';
import {
  ACCEPTED,
  answersTo,
  encryptionKeysInUse,
  kubeletIssuers,
  newToken,
  REFUSED,
  takeCredentials,
} from '../../support/credentials.ts';
import { fetchPublicly } from '../../support/issuer.ts';
import { eventually } from '../../support/lab.ts';
import { expectNoFailedRequests } from '../../support/workloads/availability.ts';
import { startBudgetedService } from '../../support/workloads/budgeted-service.ts';
import { startPodClients } from '../../support/workloads/pod-client.ts';
import { untilDenying } from '../../support/workloads/tenant.ts';
import { startWriter } from '../../support/workloads/writer.ts';

const ADMINS = 'arn:aws:iam::123456789012:role/Admins';
export const ACCESS = [{ role: ADMINS, groups: ['kubeadm:cluster-admins'] }];

const LEGACY_TOKEN = {
  apiVersion: 'v1',
  kind: 'Secret',
  type: 'kubernetes.io/service-account-token',
  metadata: { name: 'pipeline', annotations: { 'kubernetes.io/service-account.name': 'default' } },
};
/** More than one page of the rewrite. */
const SECRETS = Array.from({ length: 250 }, (_, index) => ({
  apiVersion: 'v1',
  kind: 'Secret',
  metadata: { namespace: 'words', name: `word-${index}` },
  immutable: index % 2 === 0,
  stringData: { word: `word ${index}` },
}));

const controlPlaneZones = (nodes) =>
  new Set(nodes.flatMap(({ group, zone }) => (group === 'control-plane' ? zone : [])));

export function rotation(lab) {
  let old;
  let snapshot;
  let asPerson;

  const raw = async (path) => JSON.parse(await lab.run('kubectl', 'get', '--raw', path));
  async function publishedKeyIds() {
    const { issuer } = await raw('/.well-known/openid-configuration');
    return (await (await fetchPublicly(lab, `${issuer}/openid/v1/jwks`)).json()).keys.map(({ kid }) => kid);
  }

  async function trustedByExtensions() {
    const { data } = await lab.get('configmap', 'extension-apiserver-authentication', '-n', 'kube-system');
    const pems = (data['client-ca-file'] + data['requestheader-client-ca-file']).match(
      /-+BEGIN[^-]+-+[^-]+-+END[^-]+-+/g,
    );
    return pems.map((pem) => new X509Certificate(pem).subject);
  }

  beforeAll(async () => {
    const sts = await lab.client(STSClient);
    const { Credentials } = await sts.send(new AssumeRoleCommand({ RoleArn: ADMINS, RoleSessionName: 'admin' }));
    const variables = [
      `AWS_ACCESS_KEY_ID=${Credentials.AccessKeyId}`,
      `AWS_SECRET_ACCESS_KEY=${Credentials.SecretAccessKey}`,
      `AWS_SESSION_TOKEN=${Credentials.SessionToken}`,
      `KUBECONFIG=${join(lab.layout.folder, 'person.kubeconfig')}`,
    ];
    asPerson = (...command) => lab.try('env', [...variables, ...command]);
    expect(await asPerson('muster', 'kubeconfig')).toMatchObject({ code: 0 });

    await lab.run('kubectl', 'create', 'namespace', 'words');
    await lab.apply({ apiVersion: 'v1', kind: 'List', items: [LEGACY_TOKEN, ...SECRETS] });
    old = await takeCredentials(lab);
    snapshot = JSON.parse(await lab.run('muster', 'backup', '--json')).snapshot;
  });

  it('begins with credentials that open everything', async () => {
    expect(await answersTo(lab, old)).toEqual(ACCEPTED);
    expect(await encryptionKeysInUse(lab)).toEqual(['muster-1']);
  });

  it('fails no request, and keeps the old until a legacy token is replaced', { timeout: 70 * MINUTE }, async () => {
    const [writer, service, pods] = [startWriter(lab), await startBudgetedService(lab), await startPodClients(lab)];
    onTestFinished(() => Promise.all([writer.stop(), service.stop(), pods.stop()]));
    const workers = new Set();
    const keysAtStep = new Map();

    /** Follows each machine that enters service, until the status is as wanted. */
    async function follow(isReached) {
      for (;;) {
        const status = await lab.status();
        const serving = status.nodes.filter(({ state, node }) => state === 'InService' && node === 'Ready');
        for (const { id, group } of serving) {
          await service.startClientOn(id);
          if (group === 'control-plane') continue;
          workers.add(id);
          await pods.followOn(id);
        }
        const step = status.rotation?.step;
        if (step && !keysAtStep.has(step)) keysAtStep.set(step, (await publishedKeyIds()).length);
        expect(status.failures).toEqual([]);
        if (isReached(status)) return status;
        await setTimeout(3000);
      }
    }

    await follow(() => pods.served().length === 2);
    const startedAt = Date.now();
    async function rotate() {
      const { stderr } = await lab.try('muster', ['rotate']);
      expect(stderr).toContain('This takes 5 rollouts: 3 of the control plane, and 2 of the workers.');
      await follow(({ rotation }) => rotation.step === 2);
      expect((await lab.try('muster', ['rotate', 'encryption-key'])).stderr).toContain('at step 2 of 5, "trust"');

      const { waits } = await follow(({ rotation }) => rotation.step === 4 && rotation.nodesLeft.length === 0);
      expect(waits.map(({ detail }) => detail)).toContainEqual(expect.stringContaining('default/pipeline'));
      expect(await kubeletIssuers(lab)).toEqual(['CN=kubernetes-1']);
      expect((await lab.try('muster', ['rotate', '--cancel'])).stderr).toContain('can only go on');
      await lab.run('kubectl', 'delete', 'secret', 'pipeline');
      await lab.apply(LEGACY_TOKEN);
      // The last replacement may leave two control-plane nodes in one zone, and so set off another.
      await follow(({ rotation, isSettled, nodes }) => !rotation && isSettled && controlPlaneZones(nodes).size === 3);
    }
    await expectNoFailedRequests(lab, writer, rotate, { fromPod: false });
    console.log(
      `the rotation took ${Math.round((Date.now() - startedAt) / 1000)} s, under ${writer.writes.length} writes and ${service.answers.length} requests to the service`,
    );

    expect([...keysAtStep]).toEqual([
      [1, 2],
      [2, 2],
      [3, 2],
      [4, 2],
      [5, 1],
    ]);
    expect(service.answers.filter(({ text }) => text !== 'served')).toEqual([]);
    expect(await pods.errors()).toEqual([]);
    expect([workers.size, pods.served().length]).toEqual([6, 6]);
  });

  it('then refuses the old credentials, and has nothing under the old key', async () => {
    expect(await answersTo(lab, old)).toEqual(REFUSED);
    expect(await encryptionKeysInUse(lab)).toEqual(['muster-2']);
    expect(await trustedByExtensions()).toEqual(['CN=kubernetes-1', 'CN=front-proxy-ca-1']);
    expect(await publishedKeyIds()).toEqual([decodeProtectedHeader(await newToken(lab)).kid]);
    for (const { name } of (await lab.status()).etcd)
      expect(await lab.onMachine(name, 'cat /etc/kubernetes/pki/encryption.json')).not.toContain(
        old.keys.encryptionKey,
      );
  });

  it("keeps a person's kubeconfig working, and tells them to renew it", async () => {
    const advice = expect.stringContaining('run "muster kubeconfig"');
    expect(await asPerson('kubectl', 'get', 'nodes')).toMatchObject({ code: 0, stderr: advice });

    expect(await asPerson('muster', 'kubeconfig')).toMatchObject({ code: 0 });
    expect(await asPerson('kubectl', 'get', 'nodes')).toMatchObject({ code: 0, stderr: '' });
  });

  it('restores a snapshot from before, without the old trust', { timeout: 20 * MINUTE }, async () => {
    const legacyToken = async () => (await lab.get('secret', 'pipeline')).data.token;
    const current = await legacyToken();
    await lab.run('muster', 'restore', snapshot.id, '--yes');
    await lab.settled();
    await untilDenying(lab);

    expect(atob((await lab.get('secret', 'word-249', '-n', 'words')).data.word)).toBe('word 249');
    await eventually(async () => expect(await legacyToken()).toBe(current));
    expect(await answersTo(lab, old)).toEqual(REFUSED);
    expect(await trustedByExtensions()).toEqual(['CN=kubernetes-1', 'CN=front-proxy-ca-1']);
    await eventually(async () => expect(await encryptionKeysInUse(lab)).toEqual(['muster-2']));
    expect((await lab.journal()).filter(({ source }) => source === 'iam')).toEqual([]);
  });
}
