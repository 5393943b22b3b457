/** An add-on's content, as the template, the table and the cluster hold it. */
import { gunzipSync, gzipSync } from 'node:zlib';
import * as z from 'zod/mini';
import type { Manifest } from '../clients/kubernetes/types.ts';
import type { Document, Files } from '../core/documents.ts';
import type { ChartSpec } from '../spec/spec.ts';
import { type FieldsOf, mapping, parseStored, type Stored } from './format.ts';

export const MAX_PLAIN = 16 * 1024;

/** CloudFormation would treat `{{resolve:…}}` as a dynamic reference, and preserves only ASCII. */
const UNSAFE = /(?<=\{)\{|[^ -~]/g;

/** Small content stays JSON, so that `cdk diff` can show it. */
export function pack(content: object): string {
  const json = JSON.stringify(content).replace(UNSAFE, escaped);
  return json.length > MAX_PLAIN ? gzipSync(json, { level: 9 }).toString('base64') : json;
}

function escaped(character: string): string {
  return `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;
}

export function unpack<T>(packed: string): T {
  return JSON.parse(packed.startsWith('{') ? packed : gunzipSync(Buffer.from(packed, 'base64')).toString());
}

export const chartSchema = z.object({
  release: z.string(),
  namespace: z.string(),
  repository: z.string(),
  chart: z.string(),
  version: z.string(),
  values: mapping<Document>(),
  skipCrds: z.optional(z.boolean()),
} satisfies FieldsOf<ChartSpec>);

/** The add-ons that must be ready before this one is applied, and that stay until it is gone. */
const dependsOn = z.optional(z.array(z.string()));

const contentSchema = z.union([
  z.object({
    dependsOn,
    chart: chartSchema,
    /** A local chart's files, in base64. */
    files: z.optional(mapping<Files>()),
    /** Strategic merge patches of the chart's objects, for what its values cannot set. */
    patches: z.optional(z.array(mapping<Manifest>())),
  }),
  z.object({
    dependsOn,
    objects: z.array(mapping<Manifest>()),
    /** Created if it is missing, and no part of the add-on. */
    namespace: z.optional(z.string()),
    /** The same, for several. */
    namespaces: z.optional(z.array(z.string())),
  }),
]);
export type AddonContent = Stored<typeof contentSchema>;

export function parseContent(value: unknown): AddonContent {
  return parseStored("the add-on's content", contentSchema, value);
}
