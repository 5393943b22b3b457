/** The manual's table of settings and the JSON Schema, from the declarations and the doc comments above them. */
import { execFileSync } from 'node:child_process';
import { globSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { z } from 'zod';
import { jsonSchema } from '../../infra/config/json-schema.ts';
import { fileKeys } from '../../infra/config/schema.ts';
import { checkoutRoot } from '../../lab/tools/paths.ts';
import { componentKeys } from '../../shared/spec/schema/components.ts';
import { controlPlaneKeys, machineKeys, workerKeys } from '../../shared/spec/schema/groups.ts';
import { imagePullKeys, nodeKeys } from '../../shared/spec/schema/nodes.ts';
import type { OnChange } from '../../shared/spec/schema/setting.ts';
import { clusterKeys } from '../../shared/spec/schema/settings.ts';

type Shape = Record<string, z.core.$ZodType & { onChange?: OnChange }>;

const SOURCES = ['shared/spec/schema/*.ts', 'infra/config/schema.ts', 'infra/monitoring/settings.ts'];
const SCHEMA_FILE = 'schema/cluster.schema.json';

const CHANGES: Record<OnChange, readonly [name: string, meaning: string]> = {
  'in-place': ['In place', 'The running cluster follows, and no machine is replaced for it.'],
  'later-machines': ['Later machines', 'Running machines keep the old value, and new ones get the new value.'],
  'replaces-nodes': ['Replaces nodes', 'A rollout replaces the nodes that it concerns. It is in the node hash.'],
  'replaces-machines': ['Replaces machines', 'The same, with a new launch template. It is in the machine hash.'],
  upgrade: ['Upgrade', 'An [upgrade](versions.md). The deploy is refused if it skips a minor or goes back one.'],
  fixed: ['Fixed', 'It is fixed at creation: the deploy fails and rolls back.'],
  'creation-only': ['Creation only', 'The deploy is refused, unless it removes the setting.'],
};

/** The keys of a mapping, also when it is optional, in a list, under a name, or one of several forms. */
function shapeOf(schema: unknown): Shape | undefined {
  if (schema instanceof z.ZodOptional || schema instanceof z.ZodArray) return shapeOf(schema.unwrap());
  if (schema instanceof z.ZodRecord) return shapeOf(schema.valueType);
  if (schema instanceof z.ZodUnion) return schema.options.map(shapeOf).find(Boolean);
  return schema instanceof z.ZodObject ? schema.shape : undefined;
}

/** The doc comment above each key of each exported table or object schema, by the key's schema. */
async function readComments(file: string): Promise<[unknown, string][]> {
  const exported = await import(file);
  return readFileSync(file, 'utf8')
    .split(/^(?=(?:export )?const )/m)
    .flatMap((declaration) => {
      const value = exported[/^export const (\w+)/.exec(declaration)?.[1] ?? ''];
      if (!value) return [];
      const comments = [...declaration.matchAll(/^ +\/\*\*((?:(?!\*\/).)*)\*\/\s+'?([\w-]+)'?:/gms)];
      const oneLine = (text = ''): string => text.replace(/\s*\n\s*\*?\s*/g, ' ').trim();
      return comments.map(([, text, key = '']): [unknown, string] => [(shapeOf(value) ?? value)[key], oneLine(text)]);
    });
}

const files = globSync(SOURCES, { cwd: checkoutRoot }).map((file) => join(checkoutRoot, file));
const COMMENTS = new Map((await Promise.all(files.map(readComments))).flat());

export const DESCRIPTIONS = new Map(
  [...COMMENTS].map(([schema, text]) => [schema, text.replace(/@default (.*)/, 'Default: $1')]),
);

export function documentationOf(schema: unknown): { meaning?: string; byDefault?: string } {
  const [meaning, byDefault] = COMMENTS.get(schema)?.split(/ ?@default /) ?? [];
  return { meaning, byDefault };
}

/** A count or a duration names its range when it refuses a value that is too large. */
function rangeOf(schema: z.core.$ZodType): string {
  const messages = [1e9, '9999d'].map((value) => z.safeParse(schema, value).error?.issues[0]?.message);
  const [, least, most] = /(?:between|number from) (\w+) (?:and|to) (\w+)/.exec(messages.join('\n')) ?? [];
  return least ? ` From ${least} to ${most}.` : '';
}

/** A key inside a setting has a row if it has a doc comment. A change to it does what one to its parent does. */
function rowsOf(shape: Shape, prefix = '', inherited?: OnChange): string[] {
  return Object.entries(shape).flatMap(([key, schema]) => {
    const { meaning, byDefault = schema instanceof z.ZodOptional ? 'none' : 'required' } = documentationOf(schema);
    const onChange = schema.onChange ?? inherited;
    if (!meaning && schema.onChange) throw new Error(`the setting ${prefix}${key} needs a doc comment`);
    const isGroup = schema === clusterKeys.controlPlane || schema === clusterKeys.nodeGroups;
    if (meaning && !onChange) throw new Error(`declare ${prefix}${key} with setting(), to say what a change does`);
    const isByName = schema instanceof z.ZodOptional && schema.unwrap() instanceof z.ZodRecord;
    const inner = rowsOf((!isGroup && shapeOf(schema)) || {}, `${prefix}${key}.${isByName ? 'NAME.' : ''}`, onChange);
    if (!meaning || !onChange) return inner;
    return [
      `| \`${prefix}${key}\` | ${meaning}${rangeOf(schema)} | ${byDefault} | ${CHANGES[onChange][0]} |`,
      ...inner,
    ];
  });
}

function table(shape: Shape): string {
  return ['| Key | Meaning | Default | A change |', '| --- | --- | --- | --- |', ...rowsOf(shape)].join('\n');
}

const PAGE = `# Settings

<!-- Generated from shared/spec/schema by \`npm run reference\`. Do not edit. -->

These are the keys of \`cluster.yaml\` and the props of \`KubeadmCluster\`. [Configuration](configuration.md) has their
formats and limits, and [node settings](node-settings.md) says what a machine does with them.

| A change | What the deploy does |
| --- | --- |
${Object.values(CHANGES)
  .map(([name, meaning]) => `| ${name} | ${meaning} |`)
  .join('\n')}

## The cluster

${table({ ...clusterKeys, ...fileKeys })}

## Node settings for the cluster or a group

At the top level a key holds for every machine. Under \`controlPlane\` or a node group it overrides that: mappings merge
key by key, and anything else, a list too, replaces the cluster's value.

${table(nodeKeys)}

## Node settings for the cluster

${table({ ...componentKeys, ...imagePullKeys })}

## Every group

Under \`controlPlane\` or \`nodeGroups.NAME\`.

${table(machineKeys)}

## A group of workers

${table(workerKeys)}

## The control-plane group

${table(controlPlaneKeys)}
`;

export const FILES: Record<string, string> = {
  'docs/reference/settings.md': PAGE,
  [SCHEMA_FILE]: execFileSync('node_modules/.bin/biome', ['format', `--stdin-file-path=${SCHEMA_FILE}`], {
    cwd: checkoutRoot,
    input: JSON.stringify(jsonSchema(DESCRIPTIONS), undefined, 2),
    encoding: 'utf8',
  }),
};
