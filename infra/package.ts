/**
 * What npm runs before it packs, also for an install from git: makes `dist/` a compiled copy of the checkout, with types.
 * Node runs no TypeScript from under node_modules.
 */
import './bundle.ts';
import { execFileSync } from 'node:child_process';
import { cpSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { join, relative } from 'node:path';
import { fileURLToPath } from 'node:url';
import { build, type Plugin } from 'esbuild';
import { bundleSingleFile } from './single-file.ts';

const root = fileURLToPath(new URL('..', import.meta.url));
const dist = join(root, 'dist');

/** By folder. They are bundled, so that the libraries of the functions and the lab are not every user's dependencies. */
const ENTRY_POINTS = {
  infra: ['index.ts', 'app.ts'],
  cli: ['main.ts'],
  'lab/daemon': ['main.ts'],
  'lab/host': ['installer.ts'],
  'lab/lambda': ['runtime.ts'],
};
/** Their scripts, charts and other files that are not code are read at run time. */
const WITH_ASSETS = ['infra', 'lab', 'cluster.yaml'];
/** The CommonJS libraries in a bundle need a `require`, which an ES module lacks. */
const BANNER = `#!/usr/bin/env node
const require = process.getBuiltinModule('module').createRequire(import.meta.url);`;

/** A module finds its files by `import.meta.url`, so in a bundle that is replaced by its unbundled URL. */
function keepModuleUrls(outdir: string): Plugin {
  return {
    name: 'keep-addresses',
    setup: (bundler) =>
      bundler.onLoad({ filter: /\.ts$/ }, ({ path }) => {
        const alone = relative(outdir, join(dist, relative(root, path))).replace(/\.ts$/, '.js');
        const address = `new URL(${JSON.stringify(alone)}, import.meta.url).href`;
        return { contents: readFileSync(path, 'utf8').replaceAll('import.meta.url', address), loader: 'ts' };
      }),
  };
}

async function bundleFolder([folder, entries]: [string, string[]]): Promise<void> {
  const { dependencies, peerDependencies } = JSON.parse(readFileSync(join(root, 'package.json'), 'utf8'));
  const outdir = join(dist, folder);
  await build({
    absWorkingDir: root,
    entryPoints: entries.map((entry) => join(folder, entry)),
    outdir,
    bundle: true,
    splitting: true,
    platform: 'node',
    target: 'node20',
    format: 'esm',
    mainFields: ['module', 'main'],
    external: Object.keys({ ...dependencies, ...peerDependencies }),
    banner: { js: BANNER },
    legalComments: 'eof',
    plugins: [keepModuleUrls(outdir)],
  });
}

for (const stale of readdirSync(dist).filter((name) => name !== 'functions')) {
  rmSync(join(dist, stale), { recursive: true });
}
execFileSync(join(root, 'node_modules/.bin/tsc'), ['--project', join(root, 'tsconfig.package.json')], {
  stdio: 'inherit',
});
for (const path of WITH_ASSETS) {
  cpSync(join(root, path), join(dist, path), { recursive: true, filter: (file) => !file.endsWith('.ts') });
}
await Promise.all([...Object.entries(ENTRY_POINTS).map(bundleFolder), bundleSingleFile(join(dist, 'muster.cjs'))]);
