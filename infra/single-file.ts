import { chmodSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';
import { BUNDLING } from './bundles.ts';

/** Once it is renamed `muster`, a package.json above it may make it an ES module. With this it runs as either kind. */
const BANNER = `#!/usr/bin/env node
var require = process.getBuiltinModule('module').createRequire(process.execPath);`;

/** Bundles the command with its libraries, so that it needs only Node. */
export async function bundleSingleFile(outfile: string): Promise<void> {
  await build({
    ...BUNDLING,
    entryPoints: [fileURLToPath(new URL('../cli/program/single-file.ts', import.meta.url))],
    outfile,
    target: 'node20',
    format: 'iife',
    banner: { js: BANNER },
  });
  chmodSync(outfile, 0o755);
}
