/** `examples/from-eks`, with the commands that its reader would type, in a cluster that also has a tenant. */
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { decodeJwt } from 'jose';
import { beforeAll, beforeEach, describe, expect, it } from 'vitest';
import { parse } from 'yaml';
import { bootstrap } from '../../../lab/host/cdk.ts';
import { eventually, useLab } from '../support/lab.ts';
import { installTenant, untilDenying } from '../support/workloads/tenant.ts';

const lab = useLab('test-from-eks');
const inLab = (name) => join(lab.layout.folder, name);
const OPTIONS = [
  '--app=bin/run examples/from-eks/app.ts',
  '--context=kubernetesVersion=1.34.3',
  '--context=image=lab.local/busybox:1',
];
const cdk = (command) => lab.run('cdk', ...command.split(' '), ...OPTIONS, '--output', inLab('cdk.out'));
const names = async (...args) => (await lab.run('kubectl', 'get', ...args, '-o', 'name')).split('\n').filter(Boolean);
const releases = async () => (await lab.run('helm', 'list', '--all-namespaces', '--short')).trim().split('\n');
const inWeb = (script) => lab.run('kubectl', 'exec', '-n', 'shop', 'deployment/web', '--', 'sh', '-c', script);
const SHOP = ['-n', 'shop', 'deployment/web', 'serviceaccount/checkout', 'cache/sessions', '--ignore-not-found'];
let outputs;

beforeAll(async () => {
  await lab.tryLab('down', '--force');
  await lab.lab('up', '--empty');
  await bootstrap(lab.layout);
}, 20 * 60_000);

beforeEach((context) => lab.showJournalOnFailure(context));

describe('the example from EKS', () => {
  it(
    'comes up through "cdk deploy --all", with all that the team declares',
    async () => {
      await cdk(`deploy --all --require-approval never --outputs-file ${inLab('outputs.json')}`);

      outputs = JSON.parse(readFileSync(inLab('outputs.json'), 'utf8')).Platform;
      expect(await names(...SHOP)).toHaveLength(3);
      await lab.settled();
    },
    20 * 60_000,
  );

  it("gives a pod of a chart that knows nothing of AWS its role's token", async () => {
    await lab.run('kubectl', 'rollout', 'status', '-n', 'shop', 'deployment/web');
    const { annotations } = (await lab.get('-n', 'shop', 'serviceaccount/checkout')).metadata;

    const [role, queue, token] = (await inWeb('echo $AWS_ROLE_ARN $ORDERS_URL $(cat $AWS_WEB_IDENTITY_TOKEN_FILE)'))
      .trim()
      .split(' ');

    expect([role, queue]).toEqual([annotations['eks.amazonaws.com/role-arn'], expect.stringContaining('Orders')]);
    expect(role).toMatch(/:role\/Shop-CheckoutRole/);
    expect(decodeJwt(token)).toMatchObject({
      sub: 'system:serviceaccount:shop:checkout',
      aud: ['sts.amazonaws.com'],
      iss: `https://${outputs.OidcProvider.split('oidc-provider/')[1]}`,
    });
  });

  it("has a Spot and an On-Demand worker, each with the bucket's name on its data volume", async () => {
    const { items } = await lab.get('nodes', '-l', 'muster/group=data');
    const script = 'findmnt -no FSTYPE -M /data; cat /etc/muster/cluster; echo; cat /data/bucket';

    expect(items.map(({ metadata }) => metadata.labels['eks.amazonaws.com/capacityType']).sort()).toEqual([
      'ON_DEMAND',
      'SPOT',
    ]);
    for (const { metadata } of items)
      expect(await lab.onMachine(metadata.name, script)).toMatch(/^ext4\s+from-eks\s+platform-models/);
  });

  it("lets the team's role edit its namespace and view the rest, by the API's own name", async () => {
    const { Credentials } = await lab.aws(
      'sts',
      'assume-role',
      '--role-arn',
      outputs.DevelopersRole,
      '--role-session-name',
      'dev',
    );
    const variables = [
      `AWS_ACCESS_KEY_ID=${Credentials.AccessKeyId}`,
      `AWS_SECRET_ACCESS_KEY=${Credentials.SecretAccessKey}`,
      `AWS_SESSION_TOKEN=${Credentials.SessionToken}`,
      `KUBECONFIG=${inLab('developer.kubeconfig')}`,
    ];
    await lab.run('env', ...variables, 'muster', 'kubeconfig');
    const kubeconfig = parse(readFileSync(inLab('developer.kubeconfig'), 'utf8'));
    const [{ name, cluster }] = kubeconfig.clusters;
    // The lab has no Route 53, so the address is the lab's own.
    const [{ cluster: own }] = parse(readFileSync(lab.layout.kubeconfig, 'utf8')).clusters;
    const clusters = [{ name, cluster: { ...cluster, server: own.server, 'proxy-url': own['proxy-url'] } }];
    writeFileSync(inLab('developer.kubeconfig'), JSON.stringify({ ...kubeconfig, clusters }));
    const may = async (...args) =>
      (await lab.try('env', [...variables, 'kubectl', 'auth', 'can-i', ...args])).stdout.trim();

    expect(cluster).toMatchObject({
      server: 'https://k8s.example.com:6443',
      'certificate-authority-data': outputs.CertificateAuthority,
    });
    expect([
      await may('create', 'deployments', '-n', 'shop'),
      await may('create', 'deployments'),
      await may('list', 'pods'),
    ]).toEqual(['yes', 'no', 'yes']);
    expect(await lab.run('env', ...variables, 'kubectl', 'get', 'muster')).toContain('data');
  });

  it("loses the team's add-ons with the team's stack, and nothing else", async () => {
    await installTenant(lab, 'data');
    await lab.run('kubectl', 'create', 'configmap', 'by-hand', '-n', 'shop');
    const [nodes, before] = [await names('nodes'), await releases()];

    await cdk('destroy Shop --force');

    expect(await names(...SHOP)).toEqual([]);
    await eventually(async () => expect(await names('pods', '-n', 'shop')).toEqual([]));
    expect([await names('nodes'), await releases()]).toEqual([nodes, before.filter((name) => name !== 'web')]);
    expect(await names('-n', 'shop', 'configmap/by-hand', 'crd/caches.example.com')).toHaveLength(2);
    await untilDenying(lab);
    await lab.settled();
  });

  it(
    "takes the team's stack back, and is then destroyed whole, with no function ever denied a call",
    async () => {
      await cdk('deploy Shop --exclusively --require-approval never');
      expect(await names(...SHOP)).toHaveLength(3);

      await cdk('destroy --all --force');

      expect(await lab.ask('stackNames')).toEqual(['CDKToolkit']);
      expect((await lab.journal()).filter(({ source }) => source === 'iam')).toEqual([]);
    },
    20 * 60_000,
  );
});
