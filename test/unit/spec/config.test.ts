import { readFileSync } from 'node:fs';
import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { parse, stringify } from 'yaml';
import { ConfigError, parseConfig, readConfig } from '../../../infra/config/read.ts';
import { merge } from '../../../shared/core/documents.ts';
import { formatDuration, parseDuration } from '../../../shared/core/duration.ts';
import { architectureOf } from '../../../shared/spec/architecture.ts';
import { resolveSettings } from '../../../shared/spec/resolve.ts';

const TEXT = readFileSync('cluster.yaml', 'utf8');
const SEEDED = { seed: 20, numRuns: 300 };

const read = (text) => parseConfig(text, 'cluster.yaml');
const changed = (changes) => stringify(merge(parse(TEXT), changes));
const inGroup = (general) => ({ nodeGroups: { general } });

function complaintAbout(text) {
  try {
    read(text);
    return undefined;
  } catch (error) {
    if (error instanceof ConfigError) return error.message;
    throw error;
  }
}

describe('cluster.yaml', () => {
  it('resolves to what it says, with defaults for the rest', () => {
    expect(resolveSettings(read(TEXT))).toMatchObject({
      name: 'demo',
      controlPlaneSize: 3,
      network: { chart: 'cilium', values: { ipam: { mode: 'kubernetes' } } },
      timers: { joinDeadline: 600_000 },
      groups: [
        { name: 'control-plane', taints: [{ key: 'node-role.kubernetes.io/control-plane', effect: 'NoSchedule' }] },
        { name: 'general', minSize: 2, maxSize: 10, labels: { team: 'web' }, taints: [], drainTimeout: 900_000 },
      ],
    });
  });

  it.each([
    ['a BOM and CRLF', `\uFEFF${TEXT.replaceAll('\n', '\r\n')}`],
    ['CR alone', TEXT.replaceAll('\n', '\r')],
    ['JSON', JSON.stringify(parse(TEXT))],
    ['a v before the version', TEXT.replace('"1.34.3"', 'v1.34.3')],
    ['comments', `# ours\n${TEXT.replaceAll('\n', ' # why\n')}`],
    ['the key that names its schema', JSON.stringify({ $schema: './schema.json', ...parse(TEXT) })],
    ['a merge key', TEXT.replace('minSize: 2', '<<: { minSize: 2 }')],
  ])('reads the same with %s', (_form, text) => {
    expect(read(text)).toEqual(read(TEXT));
  });

  it.each([
    ['m7i.large', 'amd64'],
    ['g6e.xlarge', 'amd64'],
    ['c7i-flex.large', 'amd64'],
    ['p6-b200.48xlarge', 'amd64'],
    ['u7i-12tb.224xlarge', 'amd64'],
    ['a1.large', 'arm64'],
    ['c7gn.large', 'arm64'],
    ['im4gn.large', 'arm64'],
    ['g5g.xlarge', 'arm64'],
    ['p6e-gb200.36xlarge', 'arm64'],
  ])('takes %s, and knows that it is %s', (type, architecture) => {
    expect(complaintAbout(changed(inGroup({ instanceTypes: [type] })))).toBeUndefined();
    expect(architectureOf(type)).toBe(architecture);
  });

  it('gives every problem at once, each with its line', () => {
    const text = TEXT.replace('"1.34.3"', '1.30').replace('size: 3', 'size: 4').replace('maxSize', 'maxsize');

    expect(complaintAbout(text).split('\n')).toEqual([
      'cluster.yaml:3  kubernetesVersion is 1.30; write the full version in quotes, like "1.34.3"',
      'cluster.yaml:4  controlPlane.size is 4; etcd needs an odd number: use 1, 3 or 5',
      'cluster.yaml:6  nodeGroups.general.maxsize is not a setting; did you mean maxSize?',
    ]);
  });

  it.each([
    [inGroup({ minSize: 11 }), 'minSize is 11; use at most maxSize, 10'],
    [inGroup({ rootDevice: '/dev/xvda' }), 'remove it, or set imageId'],
    [inGroup({ drainTimeout: 15 }), 'write a duration like 90s'],
    [inGroup({ labels: { 'muster/group': 'x' } }), 'Muster or the kubelet sets this label'],
    [inGroup({ taints: ['a:NoSchedule', 'a=b:NoSchedule'] }), 'has a:NoSchedule twice'],
    [inGroup({ instanceTypes: ['m7i.large', 'm7g.large'] }), 'mixes x86-64 and Arm'],
    [{ ...inGroup({ drainTimeout: '2h' }), timers: { hookTimeout: '1m' } }, 'a hook lives for 1h40m at most'],
    [{ serviceCidr: '100.96.0.0/16' }, 'it overlaps serviceCidr'],
    [{ serviceCidr: '100.64.0.5/16' }, 'the range starts at 100.64.0.0'],
    [{ kubernetesVersion: '1.29.0' }, 'Muster runs Kubernetes 1.32 to 1.37'],
    [{ apiVersion: 'muster/v2' }, 'this Muster reads muster/v1'],
    [{ vpc: { id: 'vpc-01234567' } }, 'vpc.subnets is missing'],
    [
      { vpc: { id: 'vpc-01234567', cidr: '10.0.0.0/16', subnets: ['subnet-01234567', 'subnet-01234567'] } },
      'name each subnet once',
    ],
    [{ vpc: { zones: 2, natGateways: 3 } }, 'use at most one a zone'],
  ])('refuses %j', (changes, remedy) => {
    expect(complaintAbout(changed(changes))).toContain(remedy);
  });

  it('refuses a file that is missing, empty, pasted from a page, doubled or self-containing', () => {
    expect(() => readConfig('absent.yaml')).toThrow('absent.yaml  no such file');
    expect(complaintAbout('')).toBe('cluster.yaml:1  is empty');
    expect(complaintAbout(TEXT.replace('name: ', 'name:\u00a0'))).toContain('cluster.yaml:2  has a no-break space');
    expect(complaintAbout(['```yaml', TEXT, '```'].join('\n'))).toMatch(/^cluster.yaml:1 {2}has Markdown's .* lines$/);
    expect(complaintAbout(`${TEXT}name: again\n`)).toMatch(/^cluster.yaml:7 .*for the second time/);
    expect(complaintAbout(`${TEXT}kubelet: &loop { again: *loop }\n`)).toContain(
      'cluster.yaml:7  *loop is inside its own anchor',
    );
  });
});

describe('text that a shell, SSM or CloudFormation would act on', () => {
  const PLACES = {
    name: (text) => ({ name: text }),
    'a group name': (text) => ({ nodeGroups: { [text]: {} } }),
    'a label key': (text) => inGroup({ labels: { [text]: 'a' } }),
    'a label value': (text) => inGroup({ labels: { a: text } }),
    'a taint key': (text) => inGroup({ taints: [{ key: text, effect: 'NoSchedule' }] }),
    'a taint value': (text) => inGroup({ taints: [`a=${text}:NoSchedule`] }),
    'an instance type': (text) => inGroup({ instanceTypes: [`${text}.large`] }),
    'a preflight check': (text) => ({ ignorePreflightErrors: [text] }),
    'the mirror': (text) => ({ artifactMirror: `https://${text}` }),
    'the issuer': (text) => ({ serviceAccountIssuer: `https://${text}` }),
    'a chart name': (text) => ({ networkChart: { chart: text } }),
    'a chart version': (text) => ({ networkChart: { version: `1${text}` } }),
    'a chart repository': (text) => ({ networkChart: { repository: `https://${text}` } }),
  };
  const word = fc.stringMatching(/^[a-z]{0,4}$/);
  const hostile = fc.tuple(
    word,
    fc.constantFrom("'", '"', '$(id)', '`id`', '\n', '{{ x }}', ' ', ',', ';', '\\'),
    word,
  );

  it.each(Object.entries(PLACES))('is refused in %s', (_place, changes) => {
    expect(complaintAbout(changed(changes('plain')))).toBeUndefined();
    fc.assert(
      fc.property(hostile, (parts) => complaintAbout(changed(changes(parts.join('')))) !== undefined),
      { ...SEEDED, numRuns: 100 },
    );
  });
});

describe('the parser', () => {
  const isAnswered = (text) => [undefined, true].includes(complaintAbout(text)?.startsWith('cluster.yaml'));

  it('returns a config or an error with its line for any damaged text, and never crashes', () => {
    const edit = fc.tuple(
      fc.nat(TEXT.length),
      fc.nat(8),
      fc.string({ unit: fc.constantFrom(...'{}[]:,&*!|>"\'#%@-? \n\ta1'), maxLength: 4 }),
    );
    const damage = (edits) =>
      edits.reduce((text, [at, cut, added]) => text.slice(0, at) + added + text.slice(at + cut), TEXT);

    fc.assert(
      fc.property(fc.array(edit, { maxLength: 4 }), (edits) => isAnswered(damage(edits))),
      { ...SEEDED, numRuns: 1000 },
    );
  });

  it('does the same for any value under any key', () => {
    const top = fc.constantFrom(
      'vpc',
      'controlPlane',
      'nodeGroups',
      'timers',
      'networkChart',
      'kubelet',
      'podCidr',
      'name',
    );
    const inner = fc.constantFrom('labels', 'taints', 'minSize', 'drainTimeout', 'instanceTypes');
    const changes = fc.oneof(
      fc.tuple(top, fc.jsonValue()).map(([key, value]) => ({ [key]: value })),
      fc.tuple(inner, fc.jsonValue()).map(([key, value]) => inGroup({ [key]: value })),
    );

    fc.assert(
      fc.property(changes, (each) => isAnswered(changed(each))),
      SEEDED,
    );
  });

  it('reads back every duration that it writes', () => {
    fc.assert(
      fc.property(fc.nat(10_000_000), (seconds) => parseDuration(formatDuration(seconds * 1000)) === seconds * 1000),
      SEEDED,
    );
  });
});

describe('the settings hash', () => {
  const hashes = (changes) => {
    const spec = resolveSettings(read(changed(changes)));
    return spec.groups.map((group) => `${group.nodeHash}-${group.machineHash}`);
  };

  it('stays what it is, so that upgrading Muster outdates no node', () => {
    expect(hashes({})).toMatchInlineSnapshot(`
      [
        "44136fa355b3678a-44136fa355b3678a",
        "44136fa355b3678a-44136fa355b3678a",
      ]
    `);
  });

  it.each([
    [{ kubernetesVersion: '1.34.4' }, [false, false]],
    [{ kubelet: { maxPods: 50 } }, [true, true]],
    [{ etcdVersion: '3.6.6' }, [true, false]],
    [inGroup({ instanceTypes: ['c7i.large'] }), [false, true]],
    [inGroup({ maxSize: 20, labels: { a: 'b' }, drainTimeout: '1m' }), [false, false]],
    [{ controlPlane: { size: 5 }, timers: { joinDeadline: '1m' } }, [false, false]],
  ])('after %j differs for [control planes, workers] = %j', (changes, differs) => {
    expect(hashes(changes).map((hash, index) => hash !== hashes({})[index])).toEqual(differs);
  });

  it('ignores the order of keys', () => {
    expect(hashes({ kubelet: { a: 1, b: 2 } })).toEqual(hashes({ kubelet: { b: 2, a: 1 } }));
  });
});
