/** What synthesis can tell of the account and the region, and what it must leave to a lookup or a deploy. */
import { Stack } from 'aws-cdk-lib';
import * as ec2 from 'aws-cdk-lib/aws-ec2';
import * as iam from 'aws-cdk-lib/aws-iam';
import { StringParameter } from 'aws-cdk-lib/aws-ssm';
import { afterEach, describe, expect, it, vi } from 'vitest';
import { checkZones } from '../../functions/admin/vpc/zones.ts';
import { KubeadmCluster } from '../../infra/index.ts';
import { vpcLayoutErrors } from '../../shared/spec/vpc-layout.ts';
import { aCluster, inspect, newApp, stackOf } from './stack.ts';

const account = '123456789012';
const kubernetesVersion = '1.34.3';
const aStack = (region = 'eu-west-1', context = {}) => new Stack(newApp(context), 'Own', { env: { account, region } });
const errorsOf = ({ stacks }) =>
  stacks[0].messages.flatMap(({ level, entry }) => (level === 'error' ? entry.data : []));

afterEach(() => vi.unstubAllEnvs());

describe('a setting that comes from a lookup', () => {
  const VALUES = {
    '/name': 'shop',
    '/version': '1.33.4',
    '/pods': '172.20.0.0/16',
    '/type': 'm7g.large',
    '/size': '7',
    '/image': 'ami-0aaaaaaaaaaaaaaaa',
    '/chart': '1.2.3',
    '/runbook': 'https://runbook.example.com',
    '/team name': 'team',
  };

  function synthesize(context) {
    const stack = aStack(undefined, context);
    const lookUp = (name) => StringParameter.valueFromLookup(stack, name);
    const cluster = new KubeadmCluster(stack, 'Cluster', {
      clusterName: lookUp('/name'),
      kubernetesVersion: lookUp('/version'),
      podCidr: lookUp('/pods'),
      controlPlane: { imageId: ec2.MachineImage.lookup({ name: 'ours' }).getImage(stack).imageId },
      monitoring: { runbookUrl: lookUp('/runbook') },
    });
    cluster.addNodeGroup('a', { imageId: lookUp('/image'), instanceTypes: [new ec2.InstanceType(lookUp('/type'))] });
    cluster.addNodeGroup('b', { maxSize: Number(lookUp('/size')) });
    cluster.addHelmChart('web', { repository: 'https://charts.example.com', chart: 'web', version: lookUp('/chart') });
    cluster.addManifest('team', { apiVersion: 'v1', kind: 'Namespace', metadata: { name: lookUp('/team name') } });
    cluster.addServiceAccount('reader', { namespace: lookUp('/team name') });
    cluster.grantAccess(iam.Role.fromRoleName(stack, 'Role', 'Team'), { groups: [lookUp('/team name')] });
    return { stack, assembly: stack.node.root.synth() };
  }

  it('lets the first synthesis ask for it, and the second use it', () => {
    const { missing } = synthesize({}).assembly.manifest;
    const answerTo = ({ provider, props }) =>
      ({ ssm: VALUES[props.parameterName], ami: 'ami-0bbbbbbbbbbbbbbbb' })[provider] ?? ['eu-west-1a', 'eu-west-1b'];

    const { stack, assembly } = synthesize(Object.fromEntries(missing.map((each) => [each.key, answerTo(each)])));

    expect([assembly.manifest.missing, errorsOf(assembly)]).toEqual([undefined, []]);
    const settings = JSON.parse(inspect(stack).ofType('MusterSpec')[0].Settings);
    expect(settings).toMatchObject({
      name: 'shop',
      kubernetesVersion: '1.33.4',
      podCidr: '172.20.0.0/16',
      groups: [{ imageId: 'ami-0bbbbbbbbbbbbbbbb' }, { imageId: VALUES['/image'] }, { maxSize: 7 }],
      addons: expect.arrayContaining(['web', 'team', 'reader']),
    });
  });

  it('stops the deploy when it only looks like a placeholder', () => {
    const { stack } = aCluster({ controlPlane: { imageId: 'ami-1234' } });

    expect(errorsOf(stack.node.root.synth())).toEqual([expect.stringContaining('controlPlane.imageId is "ami-1234"')]);
  });
});

describe.each(['us-gov-west-1', 'cn-north-1'])('a cluster in %s', (region) => {
  it('is refused without an issuer of its own, whether the stack or the cdk command names the region', () => {
    expect(() => new KubeadmCluster(aStack(region), 'Cluster', { kubernetesVersion })).toThrow(
      `serviceAccountIssuer is missing; Muster's own issuer needs CloudFront, which it cannot use in ${region}`,
    );
    vi.stubEnv('CDK_DEFAULT_REGION', region);
    expect(() => stackOf()).toThrow('serviceAccountIssuer is missing');
  });

  it('has nothing of CloudFront with one', () => {
    const stack = aStack(region);
    new KubeadmCluster(stack, 'Cluster', { kubernetesVersion, serviceAccountIssuer: 'https://issuer.example.com' });

    expect(JSON.stringify(inspect(stack).template)).not.toMatch(/CloudFront|arn:aws:/);
  });
});

describe('a role of another account', () => {
  const role = 'arn:aws:iam::999999999999:role/Admins';
  const refusal = `access has a role of account 999999999999, and the cluster is in ${account}`;

  it('is refused, whether the stack or the cdk command names the account', () => {
    const stack = aStack();
    const cluster = new KubeadmCluster(stack, 'Cluster', { kubernetesVersion });
    expect(() => cluster.grantAccess(iam.Role.fromRoleArn(stack, 'Role', role), { groups: ['a'] })).toThrow(refusal);

    vi.stubEnv('CDK_DEFAULT_ACCOUNT', account);
    expect(() => stackOf({ access: [{ role, groups: ['a'] }] })).toThrow(refusal);
  });
});

describe("a new VPC's zones", () => {
  it('can be named', () => {
    const vpc = { zones: ['ap-northeast-1a', 'ap-northeast-1d'] };
    const { ofType } = inspect(stackOf({ vpc, nodeGroups: { general: { subnets: [2] } } }));

    expect(ofType('::Subnet', /Private/).map(({ AvailabilityZone }) => AvailabilityZone)).toEqual(vpc.zones);
    expect(ofType('ZoneCheck')).toMatchObject([{ Needed: '0' }]);
  });

  it.each([
    [{ zones: 2 }, { zones: 3 }, 'from 10.0.0.0/16 in 2 zones to 10.0.0.0/16 in 3 zones'],
    [{}, { cidr: '10.1.0.0/16' }, 'to 10.1.0.0/16 in 3 zones'],
    [{ zones: ['us-east-1a'] }, { zones: ['us-east-1b'] }, 'in us-east-1a to 10.0.0.0/16 in us-east-1b'],
    [{ zones: 1 }, { zones: ['us-east-1a'], natGateways: 1 }, undefined],
  ])('going from %j to %j is judged before the VPC changes', (before, after, problem) => {
    const current = inspect(stackOf({ vpc: before })).settings();
    const { ofType, allBefore } = inspect(stackOf({ vpc: after }));
    const [{ id, Layout }] = ofType('ZoneCheck');

    expect(allBefore(ofType('::VPC')[0].id)).toContain(id);
    expect(vpcLayoutErrors(JSON.parse(Layout), current.vpcLayout)).toEqual(
      problem ? [expect.stringContaining(problem)] : [],
    );
  });

  it.each([[[]], [['a']], [['us-east-1a', 'us-east-1a']], [4]])('cannot be %j', (zones) => {
    expect(() => stackOf({ vpc: { zones } })).toThrow('use 1, 2 or 3, or list that many different names');
  });

  it('are counted before any subnet is made, and too few are refused with the remedy', () => {
    const { ofType, allBefore } = inspect(stackOf());
    const [{ id, Zones, Needed }] = ofType('ZoneCheck');

    expect(ofType('::Subnet').map((subnet) => allBefore(subnet.id).has(id))).toEqual(Array(6).fill(true));
    expect(Zones).toEqual({ 'Fn::GetAZs': '' });
    expect(() => checkZones({ Zones: ['a', 'b', 'c'], Needed })).not.toThrow();
    expect(() => checkZones({ Zones: ['a', 'c'], Needed })).toThrow(
      "list the zones' names in vpc.zones, or set it to 2",
    );
  });
});
