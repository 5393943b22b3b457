/** What a template becomes in a deploy. */
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { resolve } from '../../lab/stack/intrinsics.ts';
import { publishAddon } from '../../shared/controller/addons/publish.ts';
import { readContent } from '../../shared/store/addon-contents.ts';
import { unpack } from '../../shared/store/packed.ts';
import { memoryTable } from '../simulation/world/aws/table.ts';

/** As CloudFormation would fill it in, with each resource's logical id for all that it gives, and each import's name. */
export function deployed(value, template) {
  const attributesOf = (id) => new Proxy({}, { get: () => id });
  const parameters = Object.fromEntries(Object.entries(template.Parameters).map(([id, { Default }]) => [id, Default]));
  const others = { exported: (name) => name, output: (_stack, key) => key };
  const physical = (id) => ({ id, attributes: attributesOf(id) });
  return resolve(value, { template, parameters, stack: {}, physical, others });
}

/** What the lane would read. */
export async function contentOf({ ofType, template, folder }, name) {
  const { Properties } = ofType('MusterAddon').find(({ Name }) => Name === name);
  const bucket = new Map();
  const contents = {
    readAsset: async ({ Key }) => unpack(readFileSync(join(folder, `asset.${Key}`), 'base64')),
    write: async (key, content) => bucket.set(key, JSON.stringify(content)),
    read: async (key) => JSON.parse(bucket.get(key)),
  };
  const clients = { table: memoryTable().table, contents };
  return readContent(clients, await publishAddon(clients, deployed(Properties, template)));
}
