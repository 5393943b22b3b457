import { readFileSync, symlinkSync, truncateSync } from 'node:fs';
import { join } from 'node:path';
import { create } from 'tar';
import { describe, expect, it } from 'vitest';
import { readChart } from '../../../infra/addons/files/charts.ts';
import { readManifests } from '../../../infra/addons/files/manifests.ts';
import { readConfig } from '../../../infra/config/read.ts';
import { folderWith } from './folders.ts';

const configMap = (name, rest = '') => `apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: ${name}\n${rest}`;
const read = (content) => readManifests(join(folderWith({ 'all.yaml': content }), 'all.yaml'));
const namesIn = (files) => readManifests(folderWith(files)).map(({ metadata }) => metadata.name);

describe('a manifest file', () => {
  const CLEAN = `${configMap('a', 'data:\n  text: |\n    é\n    two\n')}---\n${configMap('b')}`;

  it.each([
    ['a byte order mark', `\uFEFF${CLEAN}`],
    ["Windows' line ends", CLEAN.replaceAll('\n', '\r\n')],
    ['empty documents and comments', `---\n# Source: none\n---\n${CLEAN}\n---\n`],
    ['an object twice', `${CLEAN}---\n${configMap('b')}`],
    ['an empty namespace', `${CLEAN}  namespace:\n`],
    ['a key twice', CLEAN.replace('name: b', 'name: c\n  name: b')],
  ])('with %s is read as the clean one is', (_how, text) => {
    expect(read(text)).toEqual(read(CLEAN));
  });

  it.each([
    ['0644', 420],
    ['0o644', 420],
    ['1_000', 1000],
    ['12:30', '12:30'],
    ['off', false],
    ['"off"', 'off'],
    ['2027-01-02', '2027-01-02'],
    ['=', '='],
    ['{ <<: &base { a: 1 }, b: *base }', { a: 1, b: { a: 1 } }],
  ])('has %s as kubectl has it', (text, value) => {
    expect(read(configMap('a', `value: ${text}`))[0].value).toEqual(value);
  });

  const levels = Array.from(
    { length: 12 },
    (_, level) => `l${level + 1}: &l${level + 1} [${Array(9).fill(`*l${level}`)}]`,
  );

  it.each([
    ['all.yaml:5 is not YAML', configMap('a', '\tdata: {}')],
    ['all.yaml is not UTF-8', Buffer.from(`\uFEFF${CLEAN}`, 'utf16le')],
    ['all.yaml is not UTF-8', Buffer.from(CLEAN, 'latin1')],
    ["all.yaml:1 has Markdown's", `\`\`\`yaml\n${CLEAN}\`\`\`\n`],
    ['all.yaml:2 has a no-break space', CLEAN.replace('kind: ', 'kind:\u00a0')],
    ['all.yaml holds no object', '# nothing\n'],
    ['object number 2: metadata is missing', `${configMap('a')}---\napiVersion: v1\nkind: Pod\n`],
    ['object number 1: it is not a mapping', 'Not Found'],
    ['has ConfigMap default/a, which', `${CLEAN}---\n${configMap('a')}`],
    [
      'with its aliases written out, is larger than the 32 MB',
      configMap('a', `l0: &l0 ${'x'.repeat(999)}\n${levels.join('\n')}`),
    ],
  ])('is refused with "%s"', (message, content) => {
    expect(() => read(content)).toThrow(message);
  });

  it('past the limit is refused unread', () => {
    const folder = folderWith({ 'a.yaml': CLEAN, 'b.yaml': '' });
    truncateSync(join(folder, 'b.yaml'), 2 ** 25);

    expect(() => readManifests(folder)).toThrow('b.yaml, with the files before it, is larger than the 32 MB');
  });
});

describe('a folder of manifests', () => {
  it('is its YAML and JSON files, with subfolders and without hidden ones, in the order of their names', () => {
    const list = { apiVersion: 'v1', kind: 'ConfigMapList', items: [{ metadata: { name: 'b' } }] };
    const others = { 'README.md': '# Hello', '.github/ci.yaml': 'on: push', '._a.yaml': '\0' };

    expect(namesIn({ 'setup/c.YML': configMap('c'), 'b.json': list, 'a.yaml': configMap('a'), ...others })).toEqual([
      'a',
      'b',
      'c',
    ]);
  });

  it.each([
    ['kustomization.yaml', 'kubectl kustomize'],
    ['Chart.yaml', 'chartPath'],
  ])('with a %s names what to do', (file, remedy) => {
    expect(() => namesIn({ 'a.yaml': configMap('a'), [file]: 'name: a' })).toThrow(remedy);
  });
});

describe('a local chart', () => {
  const CHART = { 'Chart.yaml': 'apiVersion: v2\nname: web\nversion: 1.2.3\n', 'templates/a.yaml': configMap('a') };

  function archiveOf(files) {
    const cwd = folderWith(Object.fromEntries(Object.entries(files).map(([path, text]) => [`web/${path}`, text])));
    create({ cwd, file: join(cwd, 'web.tgz'), gzip: true, sync: true }, ['web']);
    return join(cwd, 'web.tgz');
  }

  it('is the same as an archive and as a folder, without what .helmignore names', () => {
    const ignored = {
      '.helmignore': '# local\r\n*.key\r\nci/\r\n',
      'tls.key': 'secret',
      'ci/values.yaml': '',
      '.git/HEAD': '',
    };

    expect(readChart(folderWith({ ...CHART, ...ignored }))).toEqual(readChart(archiveOf(CHART)));
    expect(readChart(archiveOf(CHART))).toMatchObject({ chart: 'web', version: '1.2.3' });
  });

  it('has its packaged and its linked dependencies unpacked', () => {
    const chart = `${CHART['Chart.yaml']}dependencies: [{ name: web }]`;
    const folder = folderWith({ 'Chart.yaml': chart, 'charts/web-1.2.3.tgz': readFileSync(archiveOf(CHART)) });
    symlinkSync(folderWith(CHART), join(folder, 'charts/linked'));

    expect(Object.keys(readChart(folder).files).filter((path) => path.endsWith('a.yaml'))).toEqual([
      'charts/linked/templates/a.yaml',
      'charts/web-1.2.3/templates/a.yaml',
    ]);
  });

  it.each([
    ['has no Chart.yaml', () => folderWith({ 'web/Chart.yaml': CHART['Chart.yaml'] })],
    [
      'lacks its dependency redis; run "helm dependency build"',
      () => folderWith({ 'Chart.yaml': `${CHART['Chart.yaml']}dependencies: [{ name: redis }]` }),
    ],
    ['is not what "helm package" makes', () => join(folderWith(CHART), 'Chart.yaml')],
  ])('is refused with "%s"', (message, pathOf) => {
    expect(() => readChart(pathOf())).toThrow(message);
  });
});

describe('in cluster.yaml', () => {
  const fileWith = (...lines) => {
    const text = `apiVersion: muster/v1\nname: demo\nkubernetesVersion: "1.34.3"\naddons:\n  ${lines.join('\n  ')}\n`;
    return join(folderWith({ 'cluster.yaml': text, 'vendor/a.yaml': configMap('a') }), 'cluster.yaml');
  };

  it('a path is relative to the file', () => {
    const file = fileWith('a: { manifestFile: ./vendor, dependsOn: [metrics-server] }');

    expect(readConfig(file).addons.a.manifestFile).toBe(join(file, '../vendor'));
  });

  it.each([
    [/:5 .*vendor\/b.yaml does not exist; correct the path/, ['a: { manifestFile: vendor/b.yaml }']],
    [/:5 .*download what has an address/, ['a: { manifestFile: "https://example.com/a.yaml" }']],
    [
      /:5 .*version is "1"; chartPath names the chart already/,
      ['a: { helmChart: { chartPath: vendor, version: "1" } }'],
    ],
    [/:5 .*depends on b, which is not declared/, ['a: { manifestFile: vendor, dependsOn: [b] }']],
    [
      /:5 .*depends on itself, by a > b > a; remove one/,
      ['a: { manifestFile: vendor, dependsOn: [b] }', 'b: { serviceAccount: {}, dependsOn: [a] }'],
    ],
  ])('a mistake has its line and its remedy: %s', (message, lines) => {
    expect(() => readConfig(fileWith(...lines))).toThrow(message);
  });
});
