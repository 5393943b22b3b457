/** Reads a vendor's YAML as kubectl does. js-yaml, because it is four times as fast as the reader of `cluster.yaml`. */
import { isUtf8 } from 'node:buffer';
import {
  boolYaml11Tag,
  CORE_SCHEMA,
  defineScalarTag,
  intCoreTag,
  intYaml11Tag,
  loadAll,
  mergeTag,
  NOT_RESOLVED,
  YAMLException,
} from 'js-yaml';
import { pastedProblem } from '../../config/yaml-pasted.ts';
import { MAX_SIZE, TOO_LARGE } from './limits.ts';

/** As in Go: `0644` and `0o644` are octal, `1_000` is a number, and `12:30` is text. */
const integer = defineScalarTag(intYaml11Tag.tagName, {
  ...intYaml11Tag,
  resolve(text, ...rest) {
    if (text.includes(':')) return NOT_RESOLVED;
    return (text.startsWith('0o') ? intCoreTag : intYaml11Tag).resolve(text, ...rest);
  },
});
const schema = CORE_SCHEMA.withTags(boolYaml11Tag, integer, mergeTag);

/** Empty documents are left out, and of two equal keys the later counts. */
export function parseYaml(bytes: Buffer, file: string): unknown[] {
  const text = decode(bytes, file);
  try {
    const documents = loadAll(text, { schema, json: true }).filter((document) => document !== null);
    return /[\s[,]&\S/.test(text) ? withoutAliases(documents, file) : documents;
  } catch (error) {
    if (!(error instanceof YAMLException)) throw error;
    const pasted = pastedProblem(text);
    if (pasted) throw new Error(`${file}:${text.slice(0, pasted.offset).split('\n').length} ${pasted.message}`);
    throw new Error(`${file}:${(error.mark?.line ?? 0) + 1} is not YAML: ${error.reason}`);
  }
}

function decode(bytes: Buffer, file: string): string {
  const text = new TextDecoder().decode(bytes);
  if (text.includes('\0') || !isUtf8(bytes)) throw new Error(`${file} is not UTF-8; save it as that`);
  return text;
}

/** A few aliases of aliases can stand for gigabytes, so the copy stops at the limit. */
function withoutAliases(documents: unknown[], file: string): unknown[] {
  let size = 0;
  const json = JSON.stringify(documents, (key, value: unknown) => {
    size += 4 + key.length + (typeof value === 'string' ? value.length : 0);
    if (size > MAX_SIZE) throw new Error(`${file}, with its aliases written out, ${TOO_LARGE}`);
    return value;
  });
  return JSON.parse(json);
}
