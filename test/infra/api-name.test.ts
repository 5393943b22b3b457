import { Stack } from 'aws-cdk-lib';
import { HostedZone } from 'aws-cdk-lib/aws-route53';
import { expect, it } from 'vitest';
import { clusterConfiguration } from '../../functions/control-plane/kubeadm/files.ts';
import { KubeadmCluster } from '../../infra/index.ts';
import { aSpec } from '../unit/a-spec.ts';
import { inspect, newApp, stackOf } from './stack.ts';

const [apiName, apiZone] = ['k8s.example.com', 'Z0123456789ABCDEFGHIJ'];

it.each([
  ['internal', {}],
  ['internet-facing', { endpointAccess: { publicCidrs: ['203.0.113.0/24'] } }],
])('the record is an alias of the %s load balancer, and the command is told the name', (scheme, settings) => {
  const { ofType } = inspect(stackOf({ apiName, apiZone, ...settings }));
  const { id } = ofType('::LoadBalancer').find(({ Scheme }) => Scheme === scheme);
  const AliasTarget = {
    DNSName: { 'Fn::GetAtt': [id, 'DNSName'] },
    HostedZoneId: { 'Fn::GetAtt': [id, 'CanonicalHostedZoneID'] },
  };

  expect(ofType('RecordSet')).toMatchObject([{ HostedZoneId: apiZone, Name: `${apiName}.`, Type: 'A', AliasTarget }]);
  expect(JSON.stringify(ofType('::Function', /Access/)[0].Environment)).toContain(apiName);
});

it('without a zone, an output says where to point the name', () => {
  const { template, ofType } = inspect(stackOf({ apiName }));
  const Value = { 'Fn::GetAtt': [ofType('::LoadBalancer')[0].id, 'DNSName'] };

  expect(ofType('RecordSet')).toEqual([]);
  expect(Object.values(template.Outputs)).toContainEqual({ Description: expect.stringContaining(apiName), Value });
});

it('the certificates get the name beside the other ones, for which only control-plane nodes are replaced', () => {
  const others = { apiServer: { extraSans: ['other.example.com'] } };
  const [before, after] = [aSpec(others), aSpec({ ...others, apiName })];

  expect(clusterConfiguration(after, after).apiServer.certSANs).toEqual(['other.example.com', apiName]);
  expect(after.groups.map(({ nodeHash }, index) => nodeHash !== before.groups[index].nodeHash)).toEqual([true, false]);
});

it('a name that is none, a zone without a name, and a name outside its zone are refused', () => {
  function inZone(zoneName) {
    const stack = new Stack(newApp(), 'Platform');
    const zone = new HostedZone(stack, 'Zone', { zoneName });
    return new KubeadmCluster(stack, 'Cluster', { kubernetesVersion: '1.34.3', apiName, apiZone: zone });
  }

  expect(() => stackOf({ apiName: `https://${apiName}` })).toThrow(/apiName .*with no scheme/);
  expect(() => stackOf({ apiName, apiZone: 'example.com' })).toThrow(/apiZone .*hosted zone's id/);
  expect(() => stackOf({ apiZone })).toThrow('apiZone needs apiName');
  expect(() => inZone('ample.com')).toThrow('use a name that ends in .ample.com');
  expect(inZone('Example.com').node.tryFindChild('ApiRecord')).toBeDefined();
});
