import { join } from 'node:path';
import { Aws, CfnOutput, NestedStack, RemovalPolicy, Stack } from 'aws-cdk-lib';
import * as iam from 'aws-cdk-lib/aws-iam';
import { Asset } from 'aws-cdk-lib/aws-s3-assets';
import { Queue } from 'aws-cdk-lib/aws-sqs';
import { Construct } from 'constructs';
import { describe, expect, it } from 'vitest';
import { HelmChart, KubeadmCluster, KubernetesManifest, ServiceAccount } from '../../infra/index.ts';
import { policyAllows } from '../../lab/cloud/iam/policies.ts';
import { folderWith } from '../unit/addons/folders.ts';
import { contentOf, deployed } from './deployed.ts';
import { aCluster, inspect, newApp } from './stack.ts';

const CHART = { repository: 'https://charts.example', chart: 'web', version: '1.0.0' };
const PROVIDER = 'arn:aws:iam::123456789012:oidc-provider/id.example/demo';
const configMap = (name, data = {}) => ({ apiVersion: 'v1', kind: 'ConfigMap', metadata: { name }, data });
const addonIn = ({ ofType }, name) => ofType('MusterAddon').find(({ Name }) => Name === name);

/** The subjects, among those given, whose tokens the role accepts. */
function trusted({ ofType, template }, role, subjects) {
  const document = deployed(ofType('IAM::Role', role)[0].AssumeRolePolicyDocument, template);
  const policy = typeof document === 'string' ? JSON.parse(document) : document;
  const { Principal, Condition } = policy.Statement[0];
  const host = Object.keys(Condition.StringEquals)[0].replace(/:aud$/, '');
  const contextOf = (subject) => ({
    [`${host}:sub`]: `system:serviceaccount:${subject}`,
    [`${host}:aud`]: 'sts.amazonaws.com',
  });
  const request = (subject) => ({ action: 'sts:AssumeRoleWithWebIdentity', resource: '', context: contextOf(subject) });
  return { host, subjects: subjects.filter((subject) => policyAllows(policy, request(subject), Principal.Federated)) };
}

describe("a team's stack", () => {
  const { stack: own, cluster } = aCluster({ clusterName: 'demo' });
  const operator = cluster.addHelmChart('Operator', CHART);
  const shop = new Stack(own.node.root, 'Shop');
  const queue = new Queue(shop, 'Orders');
  const account = new ServiceAccount(shop, 'Checkout', { cluster, namespace: 'shop', labels: { team: 'shop' } });
  queue.grantSendMessages(account);
  const chartPath = folderWith({ 'Chart.yaml': '{ name: local, version: 0.1.0 }' });
  const web = new HelmChart(shop, 'Web', { cluster, chartPath, values: { queue: queue.queueUrl } });
  web.node.addDependency(account, cluster);
  const data = new Construct(shop, 'Data');
  data.node.addDependency(operator);
  const manifestFile = join(folderWith({ 'db.json': configMap('db', { text: Aws.REGION }) }), 'db.json');
  new KubernetesManifest(data, 'Db', {
    cluster,
    manifestFile,
    dependsOn: ['shop-later'],
    removalPolicy: RemovalPolicy.RETAIN,
  });
  new HelmChart(shop, 'Later', { cluster, chartAsset: new Asset(shop, 'Chart', { path: chartPath }) });
  const role = new iam.Role(shop, 'Shared', { assumedBy: new iam.ServicePrincipal('lambda.amazonaws.com') });
  for (const id of ['One', 'Two']) new ServiceAccount(shop, id, { cluster, role });
  new CfnOutput(shop, 'Authority', { value: cluster.clusterCertificateAuthorityData });
  new CfnOutput(shop, 'Balancer', { value: cluster.loadBalancer.loadBalancerArn });
  new CfnOutput(shop, 'Provider', { value: cluster.openIdConnectProvider.openIdConnectProviderArn });
  const [platform, team] = [own, shop].map(inspect);

  it("holds its own add-ons and roles, and the cluster's stack knows nothing of them", () => {
    expect(team.ofType('MusterAddon').map(({ Name }) => Name)).toEqual(
      ['checkout', 'web', 'data-db', 'later', 'one', 'two'].map((name) => `shop-${name}`),
    );
    expect([shop.dependencies, own.dependencies]).toEqual([[own], []]);
    expect(JSON.stringify(platform.template)).not.toMatch(/shop/i);
  });

  it('has the dependencies that it names or adds, but not a whole cluster', () => {
    const db = addonIn(team, 'shop-data-db');

    expect(addonIn(team, 'shop-web').Properties.DependsOn).toEqual(['shop-checkout']);
    expect(db.Properties.DependsOn).toEqual(['operator', 'shop-later']);
    expect(team.allBefore(db.id)).toContain(addonIn(team, 'shop-later').id);
    expect(JSON.parse(db.Terms)).toEqual({ isRetained: true });
  });

  it("sends files as assets, with the tokens of a chart's values filled in and a file's text as it is", async () => {
    const [chart, later, db] = await Promise.all(
      ['web', 'later', 'data-db'].map((name) => contentOf(team, `shop-${name}`)),
    );

    expect(addonIn(team, 'shop-data-db').Content).toBeUndefined();
    expect(chart.chart).toMatchObject({
      release: 'web',
      chart: 'local',
      values: { queue: team.ofType('Queue')[0].id },
    });
    expect(later.files).toEqual(chart.files);
    expect(db.objects[0].data.text).toBe(Aws.REGION);
  });

  it('makes a new role trust its one account, and a given role each of its accounts beside what it trusted', () => {
    const subjects = ['shop:checkout', 'default:one', 'default:two'];

    expect(trusted(team, /Checkout/, subjects)).toEqual({
      host: expect.stringContaining('Distribution'),
      subjects: ['shop:checkout'],
    });
    expect(trusted(team, /Shared/, subjects).subjects).toEqual(['default:one', 'default:two']);
    expect(JSON.stringify(team.ofType('IAM::Role', /Shared/))).toContain('lambda.amazonaws.com');
  });
});

it("an add-on of the cluster's own stack may not depend on the cluster, since the creation would wait for itself", () => {
  const { stack, cluster } = aCluster();
  new HelmChart(stack, 'Web', { cluster, ...CHART }).node.addDependency(cluster);

  expect(() => inspect(stack)).toThrow('the add-on platform-web depends on its cluster');
});

describe('another app', () => {
  function imported(attributes = {}) {
    const stack = new Stack(newApp(), 'Blog', { env: { account: '123456789012', region: 'us-east-1' } });
    const openIdConnectProvider = iam.OidcProviderNative.fromOidcProviderArn(stack, 'Provider', PROVIDER);
    const all = { clusterName: 'demo', openIdConnectProvider, ...attributes };
    return { stack, cluster: KubeadmCluster.fromClusterAttributes(stack, 'Cluster', all) };
  }

  it("needs only the cluster's name and its OIDC provider", () => {
    const { stack, cluster } = imported();
    cluster.addServiceAccount('Writer');
    new HelmChart(new NestedStack(stack, 'Inner'), 'A'.repeat(50), {
      cluster,
      ...CHART,
      dependsOn: ['of-another-app'],
    });
    const blog = inspect(stack);

    expect(deployed(addonIn(blog, 'blog-writer').ServiceToken, blog.template)).toBe(
      'arn:aws:lambda:us-east-1:123456789012:function:muster-demo-provider',
    );
    expect(trusted(blog, /writer/, ['default:writer'])).toEqual({
      host: 'id.example/demo',
      subjects: ['default:writer'],
    });
    expect(stack.node.findAll().find((each) => each instanceof HelmChart).addonName).toMatch(
      /^blog-inner-a{33}-\w{8}$/,
    );
  });

  it('has its add-ons declared after those that they depend on, through any import of the cluster', () => {
    const { stack, cluster } = imported();
    const again = KubeadmCluster.fromClusterAttributes(stack, 'Again', { clusterName: 'demo' });
    const other = new Stack(stack.node.root, 'Other', { env: stack.env });
    new HelmChart(other, 'Unrelated', { cluster, ...CHART });
    stack.node.addDependency(other);
    const web = again.addHelmChart('Web', { ...CHART, dependsOn: ['Operator'] });
    web.node.addDependency(cluster.addServiceAccount('Writer'));
    cluster.addHelmChart('Operator', CHART);
    const blog = inspect(stack);
    const [{ id, Properties }, ...needed] = ['web', 'operator', 'writer'].map((name) => addonIn(blog, `blog-${name}`));

    expect(Properties.DependsOn).toEqual(['blog-operator', 'blog-writer']);
    for (const each of needed) expect(blog.allBefore(id)).toContain(each.id);
  });

  it('may have accounts of one name in namespaces that only the deploy knows, and a file that mentions a secret', () => {
    const { stack, cluster } = imported();
    for (const id of ['A', 'B']) cluster.addServiceAccount(id, { name: 'app', namespace: `${id}-${Aws.STACK_NAME}` });
    const manifestFile = folderWith({ 'a.json': configMap('template', { text: '{{resolve:secretsmanager:db}}' }) });
    new KubernetesManifest(stack, 'Template', { cluster, manifestFile });

    expect(inspect(stack).ofType('MusterAddon')).toHaveLength(3);
  });

  const inOhio = (stack) =>
    new Stack(stack.node.root, 'Ohio', { env: { account: stack.account, region: 'us-east-2' } });

  it.each([
    [
      'give fromClusterAttributes its openIdConnectProvider',
      () => imported({ openIdConnectProvider: undefined }).cluster.addServiceAccount('a'),
    ],
    ['clusterName is "Prod"; use up to 32 lower-case', () => imported({ clusterName: 'Prod' })],
    [
      'is in the region us-east-2, and its cluster in us-east-1',
      ({ stack, cluster }) => new HelmChart(inOhio(stack), 'Web', { cluster, ...CHART }),
    ],
    [
      'gone.yaml does not exist',
      ({ stack, cluster }) => new KubernetesManifest(stack, 'A', { cluster, manifestFile: 'gone.yaml' }),
    ],
    [
      'Web.wait is not a setting',
      ({ stack, cluster }) => new HelmChart(stack, 'Web', { cluster, ...CHART, wait: true }),
    ],
    ['cluster is not a KubeadmCluster', ({ stack }) => new HelmChart(stack, 'Web', CHART)],
    [
      'the add-on shop-web has release default/web, which the add-on blog-web of the stack Blog has already',
      ({ stack, cluster }) =>
        [stack, new Stack(stack.node.root, 'Shop')].map((each) => new HelmChart(each, 'Web', { cluster, ...CHART })),
    ],
    [
      'the add-on blog-a depends on itself, by blog-a > blog-b > blog-a',
      ({ stack, cluster }) => {
        const first = cluster.addHelmChart('A', { ...CHART, dependsOn: ['blog-b'] });
        cluster.addHelmChart('B', CHART).node.addDependency(first);
        inspect(stack);
      },
    ],
  ])('is refused with "%s"', (message, build) => {
    expect(() => build(imported())).toThrow(message);
  });
});
