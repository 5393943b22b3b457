import * as ec2 from 'aws-cdk-lib/aws-ec2';
import * as iam from 'aws-cdk-lib/aws-iam';
import { describe, expect, it } from 'vitest';
import { aCluster, GIVEN_VPC, inspect, stackOf } from '../stack.ts';

const roleArn = (name) => `arn:aws:iam::123456789012:role/${name}`;
const newRole = (stack, id) => new iam.Role(stack, id, { assumedBy: new iam.AccountRootPrincipal() });
const CENTER = roleArn('aws-reserved/sso.amazonaws.com/AWSReservedSSO_Admin_0123');

/** The rules that let traffic into one of the security groups. */
function ingressOf({ ofType }, name) {
  const [group] = ofType('::SecurityGroup', new RegExp(`^ClusterNetwork${name}[0-9A-F]{8}$`));
  const separate = ofType('SecurityGroupIngress').filter(({ GroupId }) => GroupId['Fn::GetAtt'][0] === group.id);
  return [...(group.SecurityGroupIngress ?? []), ...separate].map((rule) => {
    const source = rule.CidrIp ?? rule.SourceSecurityGroupId;
    const from = source['Fn::GetAtt']?.[0].replace(/^Cluster(Network)?|[0-9A-F]{8}$/g, '') ?? source;
    return { from, protocol: rule.IpProtocol, first: rule.FromPort, last: rule.ToPort };
  });
}

/** Who can open a TCP connection to that port of something in these security groups. */
function reaching(stack, groups, port) {
  const opens = ({ protocol, first, last }) =>
    protocol === '-1' || (protocol === 'tcp' && first <= port && port <= last);
  const rules = groups.flatMap((name) => ingressOf(stack, name)).filter(opens);
  return [...new Set(rules.map(({ from }) => from))].sort();
}

const CONTROL_PLANE = ['ControlPlanes'];
const NODES = ['ControlPlanes', 'Nodes'];
const standard = inspect(stackOf());
const open = inspect(
  stackOf({
    endpointAccess: { publicCidrs: ['203.0.113.0/24'], privateCidrs: ['172.16.0.0/16'] },
    nodeAccess: { cidrs: ['172.17.0.0/16'], fromPods: true },
    access: [
      { role: roleArn('people/Viewers'), groups: ['readers'] },
      { role: CENTER, groups: ['kubeadm:cluster-admins'], operator: true },
    ],
  }),
);

it.each([
  ['IP-in-IP', '4'],
  ['ESP', '50'],
])('nodes take %s from each other, and from no listed range', (_name, number) => {
  for (const group of NODES) {
    const rules = ingressOf(open, group).filter(({ protocol }) => protocol === number);

    expect(rules.map(({ from }) => from).sort()).toEqual(NODES);
  }
});

describe('the API', () => {
  it('is private, for the VPC alone', () => {
    expect(standard.ofType('::LoadBalancer').map(({ Scheme }) => Scheme)).toEqual(['internal']);
    expect(reaching(standard, ['ApiAccess'], 6443)).toEqual(['ControlPlanes', 'Functions', 'Nodes', 'Vpc']);
  });

  it('gets a second load balancer for public ranges, which the control planes alone join', () => {
    const [target] = open.ofType('::TargetGroup', /PublicApi/);
    const [inner, outer] = open.ofType('::LoadBalancer');

    expect(inner).toEqual(standard.ofType('::LoadBalancer')[0]);
    expect(outer.Scheme).toBe('internet-facing');
    expect(outer.Subnets.map(({ Ref }) => Ref)).toEqual(open.ofType('::Subnet', /Public/).map(({ id }) => id));
    expect(ingressOf(open, 'PublicApiAccess')).toEqual([
      { from: '203.0.113.0/24', protocol: 'tcp', first: 6443, last: 6443 },
    ]);
    expect(reaching(open, ['ControlPlanes'], 6443)).toContain('PublicApiAccess');
    expect(open.ofType('AutoScalingGroup').map(({ TargetGroupARNs }) => TargetGroupARNs)).toEqual([
      [{ Ref: target.id }],
      undefined,
    ]);
  });

  it("needs a given VPC's public subnets for that", () => {
    const given = (more) => stackOf({ vpc: GIVEN_VPC, endpointAccess: { publicCidrs: ['203.0.113.0/24'], ...more } });
    const publicSubnetIds = ['subnet-0ccccccc', 'subnet-0ddddddd'];

    expect(() => given({})).toThrow('endpointAccess.publicSubnetIds is missing');
    expect(inspect(given({ publicSubnetIds })).ofType('::LoadBalancer', /PublicApi/)[0].Subnets).toEqual(
      publicSubnetIds,
    );
  });

  it("admits a VPN's range and the pods' when told to, and so do nodes", () => {
    expect(reaching(open, ['ApiAccess'], 6443)).toEqual([
      '100.96.0.0/11',
      '172.16.0.0/16',
      'ControlPlanes',
      'Functions',
      'Nodes',
      'Vpc',
    ]);
    for (const group of NODES) {
      expect(reaching(open, [group], 30080)).toEqual(['100.96.0.0/11', '172.17.0.0/16', ...NODES]);
      expect(reaching(standard, [group], 30080)).toEqual(NODES);
    }
  });
});

describe.each([
  ['by default', standard],
  ['with every range let through', open],
])('%s', (_when, stack) => {
  it('etcd is reachable only from control planes and the functions', () => {
    expect(reaching(stack, CONTROL_PLANE, 2379)).toEqual(['ControlPlanes', 'Functions']);
    expect(reaching(stack, CONTROL_PLANE, 2380)).toEqual(['ControlPlanes']);
  });

  it('there is no SSH: no rule admits it, and no machine has a key', () => {
    expect(reaching(stack, NODES, 22)).toEqual([]);
    expect(JSON.stringify(stack.ofType('LaunchTemplate'))).not.toContain('KeyName');
  });
});

it("opens nodes and the API to other constructs through the cluster's connections", () => {
  const { stack, cluster } = aCluster();
  const other = new ec2.SecurityGroup(stack, 'Other', { vpc: cluster.vpc });
  cluster.connections.allowFrom(other, ec2.Port.tcp(30080));
  cluster.apiConnections.allowDefaultPortFrom(other);
  const made = inspect(stack);

  for (const group of NODES) expect(reaching(made, [group], 30080)).toContain('Other');
  expect(reaching(made, ['ApiAccess'], 6443)).toContain('Other');
});

it.each([
  ['all traffic', ec2.Port.allTraffic(), [2378, 2381]],
  ['all of TCP', ec2.Port.allTcp(), [2378, 2381]],
  ['a range that ends there', ec2.Port.tcpRange(2000, 2379), [2378]],
  ['its own port alone', ec2.Port.tcp(2379), [2379]],
])("a rule of the app's for %s opens etcd only if it names nothing else", (_name, port, opened) => {
  const { stack, cluster } = aCluster();
  new ec2.SecurityGroup(stack, 'Other', { vpc: cluster.vpc }).connections.allowTo(cluster, port);
  const made = inspect(stack);

  expect([2378, 2379, 2380, 2381].filter((each) => reaching(made, CONTROL_PLANE, each).includes('Other'))).toEqual(
    opened,
  );
  expect(reaching(made, ['Nodes'], 2379)).toContain('Other');
});

describe('a role with access', () => {
  const doorsOf = ({ ofType }, role) =>
    ofType('Lambda::Permission')
      .filter(({ Principal }) => JSON.stringify(Principal).includes(role))
      .map(({ FunctionName }) => /^Cluster([A-Z][a-z]+)/.exec(FunctionName['Fn::GetAtt'][0])[1]);

  it('may invoke the operator only when that is granted too', () => {
    expect(doorsOf(open, 'Viewers')).toEqual(['Access', 'Viewer']);
    expect(doorsOf(open, CENTER)).toEqual(['Access', 'Viewer', 'Operator']);
  });

  it("gets a policy for finding the cluster and the tunnel, unless it is Identity Center's", () => {
    const [policy, ...others] = open.ofType('IAM::Policy', /^ClusterAccessRole/);
    const starts = policy.PolicyDocument.Statement.filter(({ Action }) => Action === 'ssm:StartSession');

    expect([policy.Roles, others]).toEqual([['Viewers'], []]);
    expect(starts.map(({ Condition }) => Condition.BoolIfExists)).toEqual(
      Array(2).fill({ 'ssm:SessionDocumentAccessCheck': 'true' }),
    );
    expect(open.ofType('SSM::Document', /Tunnel/)[0].Content.properties.portNumber).toBe('6443');
  });

  it("can be one of the app's own, once", () => {
    const { stack, cluster } = aCluster();
    const role = newRole(stack, 'Team');
    cluster.grantAccess(role, { groups: ['team'] });
    const made = inspect(stack);
    const { MUSTER_ACCESS } = made.ofType('Lambda::Function', /Access/)[0].Environment.Variables;

    expect(JSON.stringify(MUSTER_ACCESS)).toMatch(/"Team\w+","Arn"\]\},"\\",\\"groups\\":\[\\"team\\"\]/);
    expect(doorsOf(made, 'Team')).toEqual(['Access', 'Viewer']);
    expect(() => cluster.grantAccess(role, { groups: ['more'] })).toThrow('has access already');
  });

  it.each([
    ['an ARN', (stack) => iam.Role.fromRoleArn(stack, 'Role', roleArn('Team*'))],
    ['a name', (stack) => iam.Role.fromRoleName(stack, 'Role', 'Team*')],
  ])('cannot be imported by %s with a wildcard', (_way, roleIn) => {
    const { stack, cluster } = aCluster();

    expect(() => cluster.grantAccess(roleIn(stack), { groups: ['team'] })).toThrow('IAM takes no wildcard');
  });

  it('is refused at synthesis when the function has no room for it', () => {
    const { stack, cluster } = aCluster();
    const grant = (_, index) =>
      cluster.grantAccess(newRole(stack, `Team${index}`), { groups: ['kubeadm:cluster-admins'] });

    expect(() => Array.from({ length: 40 }, grant)).toThrow('no room for role number 22');
  });

  it.each([
    [[{ role: roleArn('A'), groups: ['system:nodes'] }], 'keeps "system:" groups for itself'],
    [[{ role: 'arn:aws:iam::123456789012:user/me', groups: [] }], "write a role's ARN"],
    [[{ role: roleArn('AWSReservedSSO_Admin_0123'), groups: [] }], 'with its path'],
    [[roleArn('A'), roleArn('path/a')].map((role) => ({ role, groups: [] })), 'list each role once'],
  ])('cannot be %j', (access, message) => {
    expect(() => stackOf({ access })).toThrow(message);
  });
});
