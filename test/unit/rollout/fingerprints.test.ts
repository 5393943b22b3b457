import { describe, expect, it } from 'vitest';
import { renderDiff } from '../../../cli/commands/diff.ts';
import { diffOf } from '../../../functions/viewer/diff.ts';
import { statusOf } from '../../../functions/viewer/status/status.ts';
import { CIPHER_SUITES } from '../../../shared/spec/node-files/kubelet-defaults.ts';
import { fingerprintsOf } from '../../../shared/spec/revisions/fingerprints.ts';
import { withOverrides } from '../../../shared/spec/revisions/hashes.ts';
import { decodeBody } from '../../../shared/store/field-names.ts';
import { backfillRevisions } from '../../../shared/store/upgrades.ts';
import { aSpec } from '../a-spec.ts';
import { aView } from '../viewer/a-view.ts';

const workers = (general) => ({ nodeGroups: { general } });
const apiServer = (settings) => ({ apiServer: settings });
const oidc = { issuerUrl: 'https://id.example.com', clientId: 'k8s' };
const volume = (mountPath) => ({ mountPath, size: 10 });
const rule = (verbs) => ({ auditPolicy: { rules: [{ level: 'None', verbs }] } });

/** Machines of the type m7i.large in subnet-a, which the groups still list. */
function aViewOf(spec) {
  const view = aView(spec);
  const instances = (group) => group.instances.map((each) => ({ ...each, type: 'm7i.large' }));
  return {
    ...view,
    init: { ...view.init, etcdVersion: spec.etcdVersion },
    groups: view.groups.map((group) => ({ ...group, subnetIds: ['subnet-a'], instances: instances(group) })),
    machines: view.machines.map((machine) => ({ ...machine, subnetId: 'subnet-a' })),
    fingerprints: fingerprintsOf(spec),
  };
}

const outdatedIn = (view) => statusOf(view).nodes.flatMap(({ group, isOutdated }) => (isOutdated ? group : []));
const outdatedBy = (before, after) => outdatedIn({ ...aViewOf(aSpec(before)), spec: aSpec(after) });

describe('settings that mean the same', () => {
  it.each([
    [{}, workers({ instanceTypes: ['m7i.large'], diskSize: 50, rootDevice: '/dev/sda1', capacityType: 'on-demand' })],
    [{}, { kubelet: { maxPods: 110, podPidsLimit: 32_768, tlsCipherSuites: CIPHER_SUITES.toReversed() } }],
    [{}, { imageRegistry: 'registry.k8s.io', etcdVersion: aSpec().etcdVersion }],
    [{}, { commands: { beforeJoin: [] }, registryMirrors: { 'docker.io': [] }, kubeletExtraArgs: { v: null } }],
    [{}, { scheduler: { extraArgs: { profiling: false } }, controllerManager: { extraArgs: { profiling: 'false' } } }],
    [{}, apiServer({ extraArgs: { 'audit-log-maxage': 30, 'enable-admission-plugins': 'NodeRestriction' } })],
    [apiServer({ oidc }), apiServer({ oidc: { ...oidc, usernamePrefix: 'oidc:' } })],
    [
      apiServer({ extraSans: ['a', 'b'], ...rule(['get', 'list']) }),
      apiServer({ extraSans: ['b', 'a'], ...rule(['list', 'get']) }),
    ],
    [{ kubeletExtraArgs: { v: 2 } }, { kubeletExtraArgs: { v: ['2'] } }],
    [workers({ instanceTypes: ['m7i.large', 'c7i.large'] }), workers({ instanceTypes: ['r7i.large', 'm7i.large'] })],
    [workers({ subnets: [1] }), workers({ subnets: [2, 1] })],
    [{}, workers({ diskIops: 3000, diskThroughput: 125, volumes: [], securityGroups: [], tags: { team: 'a' } })],
    [workers({ securityGroups: ['sg-1', 'sg-2'] }), workers({ securityGroups: ['sg-2', 'sg-1'] })],
    [
      workers({ volumes: [volume('/a'), volume('/b')] }),
      workers({ volumes: [volume('/b'), { ...volume('/a'), iops: 3000 }] }),
    ],
    [workers({ capacityType: 'spot' }), workers({ capacityType: 'spot', onDemandBase: 1 })],
  ])('outdate no node, in either direction (%#)', (one, other) => {
    expect([outdatedBy(one, other), outdatedBy(other, one)]).toEqual([[], []]);
  });

  it('are foretold as such by muster diff', () => {
    const proposal = aSpec({ kubelet: { maxPods: 110 }, ...workers({ instanceTypes: ['m7i.large', 'c7i.large'] }) });

    expect(renderDiff(diffOf({ ...aViewOf(aSpec()), fingerprints: new Map() }, proposal))).toContain('replace no node');
  });
});

describe('settings that do not', () => {
  it.each([
    [{}, workers({ instanceTypes: ['c7i.large'] })],
    [{}, workers({ instanceTypes: ['m7i.large', 'c7i.large'], diskSize: 51 })],
    [{}, workers({ kubelet: { shutdownGracePeriod: '30s' } })],
    [{}, workers({ kubelet: { podPidsLimit: null } })],
    [workers({ commands: { beforeJoin: ['a', 'b'] } }), workers({ commands: { beforeJoin: ['b', 'a'] } })],
    [
      workers({ registryMirrors: { r: ['https://a', 'https://b'] } }),
      workers({ registryMirrors: { r: ['https://b', 'https://a'] } }),
    ],
  ])('outdate the group (%#)', (before, after) => expect(outdatedBy(before, after)).toEqual(['general']));

  it('include a subnet that is no longer listed', () => {
    const view = aViewOf(aSpec());
    const groups = view.groups.map((group) => ({ ...group, subnetIds: ['subnet-b'] }));

    expect(outdatedIn({ ...view, groups, spec: aSpec(workers({ subnets: [2] })) })).toEqual(['general']);
  });

  it('include the default etcd, written down over an older one that runs', () => {
    const view = aViewOf(aSpec());
    const init = { ...view.init, etcdVersion: '3.5.26' };

    expect(outdatedIn({ ...view, init, spec: aSpec({ etcdVersion: view.spec.etcdVersion }) })).toEqual([
      'control-plane',
    ]);
  });
});

describe("an app's change to a launch template", () => {
  const overridden = (digest) => {
    const spec = aSpec();
    return { ...spec, groups: spec.groups.map((each) => withOverrides(each, { 'launchTemplate.KeyName': digest })) };
  };

  it('outdates the nodes', () => {
    expect(outdatedIn({ ...aViewOf(aSpec()), spec: overridden('a') })).toEqual(['control-plane', 'general']);
  });

  it("outdates none of the first release's that it was made to already, until it changes", async () => {
    const writes = await backfillRevisions({ get: async () => undefined }, aSpec(), overridden('a'));
    const fingerprints = new Map(writes.map(({ put }) => [put.id, decodeBody(put.partition, put.body)]));
    const outdated = (digest) => outdatedIn({ ...aViewOf(aSpec()), fingerprints, spec: overridden(digest) });

    expect([outdated('a'), outdated('b')]).toEqual([[], ['control-plane', 'general']]);
  });
});

it.each([
  { nodeRole: 'a-role' },
  { securityGroups: ['sg-1'] },
  { diskIops: 4000 },
  { diskThroughput: 250 },
  { volumes: [volume('/a')] },
])('%j outdates its group, as it comes and as it goes', (change) => {
  expect([outdatedBy({}, workers(change)), outdatedBy(workers(change), {})]).toEqual([['general'], ['general']]);
});

it("the use of a group's connections outdates only the nodes that lack its security group", () => {
  const unused = aSpec();
  const used = { ...unused, groups: [unused.groups[0], withOverrides(unused.groups[1], { connections: 'used' })] };
  function outdated(before, spec, hasOwnSecurityGroup) {
    const view = aViewOf(before);
    return outdatedIn({ ...view, spec, machines: view.machines.map((each) => ({ ...each, hasOwnSecurityGroup })) });
  }

  expect(outdated(unused, used, false)).toEqual(['general']);
  expect([outdated(unused, used, true), outdated(used, unused, true)]).toEqual([[], []]);
});
