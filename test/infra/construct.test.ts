import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Duration, Stack } from 'aws-cdk-lib';
import * as ec2 from 'aws-cdk-lib/aws-ec2';
import { Role } from 'aws-cdk-lib/aws-iam';
import { describe, expect, it } from 'vitest';
import * as muster from '../../infra/index.ts';
import { ASSUMED_MINOR } from '../../shared/spec/versions/table.ts';
import { aCluster, inspect, newApp, stackOf } from './stack.ts';

const { KubeadmCluster } = muster;
const kubernetesVersion = '1.34.3';
const LONG_KEY = `${'a'.repeat(60)}.example/${'b'.repeat(30)}`;

function inIsolatedVpc(props) {
  const stack = new Stack(newApp(), 'Platform');
  const subnetConfiguration = [{ name: 'Isolated', subnetType: ec2.SubnetType.PRIVATE_ISOLATED }];
  const vpc = new ec2.Vpc(stack, 'Vpc', { subnetConfiguration });
  return new KubeadmCluster(stack, 'Cluster', { kubernetesVersion, vpc, ...props });
}

describe('KubeadmCluster', () => {
  it('and its constructs are all that the package exports at run time', () => {
    expect(Object.keys(muster).sort()).toEqual([
      'HelmChart',
      'KubeadmCluster',
      'KubernetesManifest',
      'NodeGroup',
      'ServiceAccount',
    ]);
  });

  it('resolves to the same spec as the cluster.yaml that says the same', () => {
    const { stack, cluster } = aCluster({ clusterName: 'demo', timers: { joinDeadline: Duration.minutes(5) } });
    cluster.addNodeGroup('general', {
      minSize: 2,
      maxSize: 50,
      instanceTypes: [new ec2.InstanceType('m7g.large')],
      drainTimeout: Duration.hours(1),
    });
    const general = { minSize: 2, maxSize: 50, instanceTypes: ['m7g.large'], drainTimeout: '1h' };

    expect(inspect(stack).settings()).toEqual(
      inspect(stackOf({ timers: { joinDeadline: '5m' }, nodeGroups: { general } })).settings(),
    );
    expect(Object.values(inspect(stack).template.Parameters).map(({ Default }) => Default)).toContainEqual(
      expect.stringContaining('/arm64/'),
    );
  });

  it('can stand twice in one stack and VPC, under names of their own', () => {
    const stack = new Stack(newApp(), 'Platform');
    const vpc = new ec2.Vpc(stack, 'Vpc');
    const names = ['Blue', 'Green'].map((id) => new KubeadmCluster(stack, id, { kubernetesVersion, vpc }).clusterName);

    expect(names).toEqual([expect.stringMatching(/^platformblue\w+$/), expect.stringMatching(/^platformgreen\w+$/)]);
    expect(inspect(stack).ofType('AutoScalingGroup')).toHaveLength(2);
  });

  it('takes what it leaves unset from the context, and nothing else', () => {
    const defaults = {
      etcdVersion: '3.5.16',
      podCidr: '172.16.0.0/16',
      networkChart: { chart: 'other', version: '1' },
    };
    const { stack } = aCluster(
      { podCidr: '172.17.0.0/16', networkChart: { version: '2' } },
      { 'muster:defaults': defaults },
    );

    expect(inspect(stack).settings()).toMatchObject({
      etcdVersion: '3.5.16',
      podCidr: '172.17.0.0/16',
      network: { chart: 'other', version: '2' },
    });
  });

  it('hides braces in values from CloudFormation, and gives them back unchanged', () => {
    const values = { a: '{{resolve:secretsmanager:x}} {{{ y }}}', '{{': { b: {} } };
    const { template, settings } = inspect(aCluster({ networkChart: { values } }).stack);

    expect(JSON.stringify(template)).not.toContain('{{resolve');
    expect(settings().network.values).toMatchObject({ ...values, ipam: { mode: 'kubernetes' } });
  });

  it.each([
    [() => aCluster({ controlPlane: { size: 2 } }), 'controlPlane.size is 2; etcd needs an odd number'],
    [() => aCluster({ podCidr: '10.0.0.0/12' }), "it overlaps the VPC's 10.0.0.0/16"],
    [() => aCluster({ vpcSubnets: { subnetType: ec2.SubnetType.PUBLIC } }), 'selects public subnets'],
    [() => aCluster().cluster.addNodeGroup('a', { resources: { [LONG_KEY]: '1' } }), 'AWS allows 128 characters'],
    [() => inIsolatedVpc({ endpointAccess: { publicCidrs: ['203.0.113.0/24'] } }), 'publicSubnetIds is missing'],
    [() => aCluster().cluster.addNodeGroup('control-plane'), 'this name is taken by the control plane'],
    [() => aCluster().cluster.addNodeGroup('a', { labels: { team: '$(id)' } }), 'nodeGroups.a.labels.team is "$(id)"'],
    [
      () => ['a', 'a'].reduce((cluster, name) => cluster.addNodeGroup(name) && cluster, aCluster().cluster),
      'node group a already',
    ],
  ])('refuses bad props at synthesis (%#)', (build, message) => {
    expect(build).toThrow(message);
  });
});

it.each([
  ['1.32.13', ['muster:endOfLife']],
  [`1.${ASSUMED_MINOR}.0`, ['muster:assumedVersions']],
])('a cluster of %s synthesizes with the warning %s', (kubernetesVersion, ids) => {
  const { metadata } = aCluster({ kubernetesVersion }).cluster.node;
  const warnings = metadata.filter(({ type }) => type === 'aws:cdk:warning');

  expect(warnings.map(({ data }) => /\[ack: (.*)\]/.exec(data)[1])).toEqual(ids);
});

describe('Role.customizeRoles', () => {
  function stackWith(options) {
    const stack = new Stack(newApp(), 'Platform');
    Role.customizeRoles(stack, options);
    new KubeadmCluster(stack, 'Cluster', { kubernetesVersion: '1.34.3' });
    return stack;
  }

  it('reports on the roles', () => {
    const { directory } = stackWith({ preventSynthesis: false }).node.root.synth();

    expect(readFileSync(join(directory, 'iam-policy-report.txt'), 'utf8')).toContain('sts:AssumeRoleWithWebIdentity');
  });

  it('is refused, with the remedy, where it would leave them out', () => {
    expect(() => stackWith({})).toThrow(/cannot be made in advance.*permissions boundary/);
  });
});
