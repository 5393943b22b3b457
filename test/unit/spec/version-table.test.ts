import { readFileSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { clusterConfiguration, kubeProxyConfiguration } from '../../../functions/control-plane/kubeadm/files.ts';
import { coreDnsObjects } from '../../../functions/control-plane/upgrade/cluster-objects.ts';
import { statusOf } from '../../../functions/viewer/status/status.ts';
import { parseConfig } from '../../../infra/config/read.ts';
import { contentHash } from '../../../shared/core/documents.ts';
import { assumptionWarning, endOfLifeWarning } from '../../../shared/spec/validation/versions.ts';
import { ciliumErrors } from '../../../shared/spec/versions/cilium.ts';
import { ASSUMED_MINOR, COMPONENT_VERSIONS, NEWEST_MINOR } from '../../../shared/spec/versions/table.ts';
import { versionErrors } from '../../../shared/spec/versions/versions.ts';
import { aSpec } from '../a-spec.ts';
import { aView } from '../viewer/a-view.ts';

const ACCEPTED = [...COMPONENT_VERSIONS.keys(), ASSUMED_MINOR];
const at = (minor) => aSpec({ kubernetesVersion: `1.${minor}.0` });
const read = (settings) => parseConfig(JSON.stringify({ apiVersion: 'muster/v1', name: 'a', ...settings }), 'f');

it("the manual's table of versions is the code's", () => {
  const rows = readFileSync('docs/reference/versions.md', 'utf8').match(/^\| 1\.\d+ .*/gm);

  expect(
    rows.map((row) =>
      row
        .slice(1, -1)
        .split('|')
        .map((cell) => cell.trim()),
    ),
  ).toEqual(
    [...COMPONENT_VERSIONS].map(([minor, each]) => [
      `1.${minor}`,
      each.endOfLife,
      each.etcd,
      each.etcdMinors.map((etcd) => `3.${etcd}`).join(', '),
      ...[each.coreDns, each.pause, each.containerd, each.autoscaler, each.cilium],
    ]),
  );
});

describe('with the defaults', () => {
  it.each(ACCEPTED)('1.%i is accepted', (minor) => {
    expect(read({ kubernetesVersion: `1.${minor}.0` }).kubernetesVersion).toBe(`1.${minor}.0`);
  });

  it.each(ACCEPTED.slice(1))('1.%i can follow the minor before it', (minor) => {
    const [current, next] = [at(minor - 1), at(minor)];

    expect(versionErrors(next, current, current)).toEqual([]);
    expect(ciliumErrors(next.network, current, contentHash(current.network))).toEqual([]);
  });

  it.each([
    [32, '3.5.33-0', 'v1.11.3', { ControlPlaneKubeletLocalMode: true }],
    [36, '3.6.14-0', 'v1.14.2', undefined],
    [37, '3.7.1-0', 'v1.14.6', undefined],
  ])('1.%i gets etcd %s, CoreDNS %s, and no feature gate that its kubeadm has dropped', (minor, etcd, dns, gates) => {
    const spec = at(minor);
    const {
      etcd: { local },
      featureGates,
    } = clusterConfiguration(spec, spec);

    expect([local.imageTag, featureGates]).toEqual([etcd, gates]);
    expect(JSON.stringify(coreDnsObjects(spec, spec))).toContain(`/coredns:${dns}"`);
  });

  it("kube-proxy is told its mode, unless it is the user's", () => {
    const modeOf = (kubeProxy) => kubeProxyConfiguration(aSpec({ kubeProxy })).mode;

    expect([modeOf({}), modeOf({ mode: 'nftables' })]).toEqual(['iptables', 'nftables']);
  });
});

it.each([
  [{ kubernetesVersion: '1.31.9' }, 'use a release of 1.37'],
  [{ kubernetesVersion: '1.39.0' }, 'use a release of 1.37'],
  [{ kubernetesVersion: '1.33.4', etcdVersion: '3.7.1' }, '1.33.4 needs etcd 3.5 or 3.6: use 3.5.33'],
  [{ kubernetesVersion: '1.36.0', etcdVersion: '3.5.33' }, '1.36.0 needs etcd 3.6 or 3.7: use 3.6.14'],
  [{ kubernetesVersion: '1.36.0', etcdVersion: '4.6.0' }, 'use 3.6.14'],
  [
    { kubernetesVersion: '1.37.0', etcd: { extraArgs: { 'experimental-warning-apply-duration': '1s' } } },
    'experimental-warning-apply-duration is unknown to etcdVersion 3.7.1',
  ],
])('%j is refused with "%s"', (settings, remedy) => {
  expect(() => read(settings)).toThrow(remedy);
});

describe('a warning', () => {
  it('says what is assumed of the minor past the table, and of no other', () => {
    expect(assumptionWarning(`1.${ASSUMED_MINOR}.0`)).toMatch(/that of 1\.37.*etcd 3\.7\.1.*autoscaler 1\.37\.0/);
    expect(assumptionWarning(`1.${NEWEST_MINOR}.0`)).toBeUndefined();
  });

  it("comes on the day of a minor's end, which is not known past the table", () => {
    const end = Date.UTC(2027, 1, 28);

    expect(endOfLifeWarning('1.35.8', end - 1)).toBeUndefined();
    expect(endOfLifeWarning('1.35.8', end)).toMatch(/1\.35 reached its end of life on 2027-02-28.* 1\.36$/);
    expect(endOfLifeWarning(`1.${ASSUMED_MINOR}.0`, Date.UTC(2040, 0))).toBeUndefined();
  });

  it('of an ended minor is about what runs, and changes nothing else in the status', () => {
    const view = (kubernetesVersion) => ({
      ...aView(at(35)),
      now: Date.UTC(2027, 0, 1),
      authorities: [],
      init: { state: 'done', kubernetesVersion },
    });
    const [ended, supported] = [statusOf(view('1.34.3')), statusOf(view('1.35.0'))];

    expect([ended.warnings, supported.warnings]).toEqual([[expect.stringContaining('1.34 reached its end')], []]);
    expect(ended.problems).toEqual(supported.problems);
  });

  it.each([
    [{}, '3.6.5', [expect.stringMatching(/etcd 3\.6\.5.*3\.6\.14.*muster roll control-plane/)]],
    [{}, '3.6.14', []],
    [{ etcdVersion: '3.6.14' }, '3.6.5', []],
  ])('of a default that has moved, with %j and etcd %s, is %j', (settings, etcdVersion, warnings) => {
    const view = aView(aSpec({ kubernetesVersion: '1.35.0', ...settings }));

    expect(statusOf({ ...view, init: { ...view.init, etcdVersion } }).warnings).toEqual(warnings);
  });
});
