import { spawnSync } from 'node:child_process';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { describe, expect, it, onTestFinished } from 'vitest';
import { checkoutRoot } from '../../../lab/tools/paths.ts';
import { decodeBody } from '../../../shared/store/field-names.ts';
import { unpack } from '../../../shared/store/packed.ts';
import { asItem, fixture } from '../../fixtures/read.ts';
import { COLLECTIONS } from './kinds.ts';

const { items } = fixture('items');
const account = fixture('account');

/** What the type checker says of these values, each written out as one of its type. */
function typeErrors(values) {
  const folder = mkdtempSync(join(tmpdir(), 'muster-stored-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const lines = values.map(([type, value]) => `(${JSON.stringify(value)}) satisfies stored.${type};`);
  const head = `import type * as stored from ${JSON.stringify(join(import.meta.dirname, 'kinds.ts'))};`;
  const compilerOptions = { typeRoots: [join(checkoutRoot, 'node_modules/@types')] };
  const config = { extends: join(checkoutRoot, 'tsconfig.json'), compilerOptions, include: ['stored.mts'] };
  writeFileSync(join(folder, 'stored.mts'), [head, ...lines].join('\n'));
  writeFileSync(join(folder, 'tsconfig.json'), JSON.stringify(config));
  const { status, stdout } = spawnSync(join(checkoutRoot, 'node_modules/.bin/tsc'), { cwd: folder, encoding: 'utf8' });
  return { status, stdout };
}

describe('what the first release stored', () => {
  it.each(Object.keys(COLLECTIONS))('opens, and is written back unchanged: %s', async (kind) => {
    const table = { list: async (wanted) => items.filter(({ partition }) => partition === wanted).map(asItem) };
    const bodies = items.filter(({ partition }) => partition === kind).map(({ body }) => JSON.stringify(body));
    const rewritten = (await COLLECTIONS[kind].list(table)).map((value) => COLLECTIONS[kind].put('', value).put.body);

    expect(bodies).not.toEqual([]);
    expect(rewritten).toEqual(bodies);
  });

  // A schema lets unknown fields through, so only the types can tell that an optional field has been renamed.
  it("has no field that today's types lack, and lacks none that they require", () => {
    const withoutFormat = (text) => ({ ...JSON.parse(text), format: undefined });
    // Those are Kubernetes' own, and may have any field.
    const withoutObjects = (content) => ({ ...content, objects: content.objects && [] });
    const published = account.table.flatMap(({ pk, body }) =>
      body ? { partition: pk.S, body: JSON.parse(body.S) } : [],
    );

    const result = typeErrors([
      ...[...items, ...published].map(({ partition, body }) => [
        `Body<'${partition}'>`,
        decodeBody(partition, JSON.stringify(body)),
      ]),
      ...published.flatMap(({ body }) => (body.packed ? [['AddonContent', withoutObjects(unpack(body.packed))]] : [])),
      ...account.requests.map((request) => [`Properties['${request.ResourceType}']`, request.ResourceProperties]),
      ['Authorities', withoutFormat(account.authorities.SecretString)],
      ['ClusterNote', withoutFormat(account.backups['cluster.json'])],
      ['TeardownNote', withoutFormat(account.backups['teardown.json'])],
    ]);

    expect(result).toEqual({ status: 0, stdout: '' });
  });
});

describe('an item', () => {
  const holding = (partition, body, format = 1) => ({
    list: async () => [{ partition, id: 'a', format, body: JSON.stringify(body) }],
  });
  const pause = { reason: 'a secret reason', at: 1 };

  it('keeps the fields of a later release when it is rewritten', async () => {
    const [read] = await COLLECTIONS.pause.list(holding('pause', { until: 5, ...pause }));

    expect(COLLECTIONS.pause.put('a', { ...read, at: 2 }).put.body).toBe(JSON.stringify({ until: 5, ...pause, at: 2 }));
  });

  it.each([
    ['control-plane', { about: 'rotation', step: 2 }],
    ['report', { lane: 'rotate', at: 1, waits: [{ subject: 'a', reason: 'rotating', detail: '', since: 1 }] }],
  ])('of %s opens with a kind or a value of a later release', async (kind, body) => {
    expect(await COLLECTIONS[kind].list(holding(kind, body))).toEqual([body]);
  });

  it.each([
    ['pause', { ...pause, at: 'noon' }, 1, 'the record pause/a has a missing or invalid value in at'],
    ['control-plane', { about: 'size' }, 1, 'the record control-plane/a has a missing or invalid value in its body'],
    ['pause', pause, 2, 'the record pause/a has format 2, and this Muster reads format 1: deploy a newer Muster'],
  ])('of %s is refused by name: %j in format %i', async (kind, body, format, message) => {
    await expect(COLLECTIONS[kind].list(holding(kind, body, format))).rejects.toThrow(new Error(message));
  });

  it('is not written if it could not be read again', () => {
    expect(() => COLLECTIONS.pause.put('a', { ...pause, at: Number.NaN })).toThrow('invalid value in at');
  });
});
