import { spawnSync } from 'node:child_process';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { expect, it, onTestFinished } from 'vitest';
import { parse } from 'yaml';
import { machineKeys, workerKeys } from '../../../shared/spec/schema/groups.ts';
import { nodeKeys } from '../../../shared/spec/schema/nodes.ts';
import { clusterKeys, timerKeys } from '../../../shared/spec/schema/settings.ts';
import { documentationOf } from '../../reference/settings.ts';
import { aSpec } from '../a-spec.ts';

const inGroup = (general) => ({ nodeGroups: { general } });

it('a node setting that does not say what a change does, or says what no code does, is a type error', () => {
  const folder = mkdtempSync(join(tmpdir(), 'muster-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const lines = [
    `import { type Declarations, setting } from '${resolve('shared/spec/schema/setting.ts')}';`,
    `import { flag } from '${resolve('shared/spec/schema/fields.ts')}';`,
    "({ a: setting('replaces-nodes', flag) }) satisfies Declarations<'replaces-nodes'>;",
    "({ a: flag.optional() }) satisfies Declarations<'replaces-nodes'>;",
    "({ a: setting('in-place', flag) }) satisfies Declarations<'replaces-nodes'>;",
  ];
  writeFileSync(join(folder, 'trial.mts'), lines.join('\n'));
  const flags = '--noEmit --strict --skipLibCheck --allowImportingTsExtensions --module nodenext --types node'.split(
    ' ',
  );
  const { stdout } = spawnSync(
    resolve('node_modules/.bin/tsc'),
    [...flags, '--typeRoots', resolve('node_modules/@types'), 'trial.mts'],
    { cwd: folder },
  );

  expect([...new Set(String(stdout).match(/^\S+\(\d+/gm))]).toEqual(['trial.mts(4', 'trial.mts(5']);
});

it.each(Object.entries(nodeKeys))('%s reaches the spec, and the node hash if it replaces nodes', (key, schema) => {
  const value = { kubeletconfiguration: { a: 1 } };
  const [, group] = aSpec(inGroup({ [key]: value })).groups;

  expect(group.nodeSettings[key]).toEqual(value);
  expect(schema.onChange).toBe(key in group.digests ? 'replaces-nodes' : 'later-machines');
});

it.each([
  ['the cluster', clusterKeys, (settings) => settings, 'checkVpc podRoles'],
  ['the timers', timerKeys, (timers) => ({ timers }), ''],
  ['a group', { ...machineKeys, ...workerKeys }, inGroup, 'rootDevice diskIops diskThroughput'],
])('the documented defaults of %s are those that apply', (_name, table, place, appliedLater) => {
  const withoutHashes = ({ groups, ...spec }) => [spec, groups.map(({ machineHash, digests, ...group }) => group)];
  const literals = Object.entries(table).flatMap(([key, schema]) => {
    const { byDefault = '' } = documentationOf(schema);
    return /^[^ `]+$/.test(byDefault) && !appliedLater.includes(key) ? [[key, parse(byDefault)]] : [];
  });

  expect(literals.length).toBeGreaterThan(3);
  expect(withoutHashes(aSpec(place(Object.fromEntries(literals))))).toEqual(withoutHashes(aSpec()));
});
