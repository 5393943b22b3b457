/** A chart in a folder or an archive. Only its files count, so packaging it again changes nothing. */
import { existsSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { gunzipSync } from 'node:zlib';
import { IgnoreStrategy } from 'aws-cdk-lib';
import { Parser } from 'tar';
import { z } from 'zod';
import type { Files } from '../../../shared/core/documents.ts';
import { describeError } from '../../../shared/core/errors.ts';
import { isFolder, readFile, readFolder } from './folder.ts';
import { MAX_SIZE } from './limits.ts';
import { parseYaml } from './yaml.ts';

export interface LocalChart {
  readonly chart: string;
  readonly version: string;
  /** In base64. */
  readonly files: Files;
}

type Entries = [path: string, bytes: Buffer][];

const metadataSchema = z.object({
  name: z.string(),
  version: z.coerce.string().regex(/^v?\d/),
  dependencies: z.array(z.object({ name: z.string() })).nullish(),
});
const SUBCHART_ARCHIVE = /^(charts\/[^/]+\/)*charts\/[^/]+\.tgz$/;

export function readChart(path: string): LocalChart {
  const entries = withSubcharts(isFolder(path) ? folderEntries(path) : archiveEntries(readFile(path), path), path);
  const metadataIn = (pattern: RegExp) =>
    entries
      .filter(([file]) => pattern.test(file))
      .flatMap(([file, bytes]) => metadataSchema.safeParse(parseYaml(bytes, join(path, file))[0]).data ?? []);
  const [own] = metadataIn(/^Chart\.yaml$/);
  if (!own)
    throw new Error(`${path} has no Chart.yaml with a name and a version; name a chart's own folder or archive`);
  const present = metadataIn(/^charts\/[^/]+\/Chart\.yaml$/).map(({ name }) => name);
  const missing = own.dependencies?.find(({ name }) => !present.includes(name));
  if (missing) throw new Error(`${path} lacks its dependency ${missing.name}; run "helm dependency build" there`);
  const files = entries
    .filter(([file]) => !file.endsWith('.helmignore'))
    .map(([file, bytes]) => [file, bytes.toString('base64')]);
  return { chart: own.name, version: own.version, files: Object.fromEntries(files.sort()) };
}

function folderEntries(folder: string): Entries {
  const list = join(folder, '.helmignore');
  const patterns = existsSync(list) ? readFile(list).toString().split(/\r?\n/) : [];
  const strategy = IgnoreStrategy.git(resolve(folder), ['.git', 'templates/.*', ...patterns]);
  const isWanted = (path: string, isInner: boolean): boolean =>
    !(isInner ? strategy.completelyIgnores(resolve(folder, path)) : strategy.ignores(resolve(folder, path)));
  return [...readFolder(folder, isWanted)];
}

/** Unpacked, so that the lane can tell their templates from their `crds/`. */
function withSubcharts(entries: Entries, path: string): Entries {
  return entries.flatMap(([file, bytes]): Entries => {
    if (!SUBCHART_ARCHIVE.test(file)) return [[file, bytes]];
    const inner = withSubcharts(archiveEntries(bytes, join(path, file)), path);
    return inner.map(([name, content]) => [`${file.replace(/\.tgz$/, '')}/${name}`, content]);
  });
}

function archiveEntries(archive: Buffer, path: string): Entries {
  const entries: Entries = [];
  const parser = new Parser({ strict: true });
  parser.on('entry', (entry) => {
    const [, ...steps] = entry.path.replace(/^\.\//, '').split('/');
    const chunks: Buffer[] = [];
    if (steps.includes('..')) throw new Error(`${entry.path} is outside the chart`);
    entry.on('data', (chunk: Buffer) => chunks.push(chunk));
    if (entry.type === 'File') entry.on('end', () => entries.push([steps.join('/'), Buffer.concat(chunks)]));
  });
  try {
    parser.end(gunzipSync(archive, { maxOutputLength: MAX_SIZE }));
  } catch (error) {
    throw new Error(`${path} is not what "helm package" makes: ${describeError(error)}`);
  }
  return entries;
}
