/** How long each function's bundle takes to load, against a bundle of nothing but the clients that it uses. */
import { execFileSync } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { build } from 'esbuild';
import { BUNDLING, FUNCTIONS } from '../../infra/bundles.ts';
import { contained } from '../../lab/containment.ts';
import { checkoutRoot } from '../../lab/tools/paths.ts';
import { ratio, report } from './report.ts';

const CLIENT_IMPORT =
  /^import (?:\{(?<names>[^}]*)\}|\* as (?<all>\w+)) from '(?<module>@aws-sdk\/[\w-]+|@kubernetes\/client-node|undici)';/gm;
/** A start is short, so each run of the others stands for this many. */
const STARTS_A_RUN = 5;

const milliseconds = (time) => `${Math.round(time)} ms`;

export async function benchColdStart({ runs }) {
  const folder = mkdtempSync(join(tmpdir(), 'muster-bench-'));
  try {
    const figures = [];
    for (const name of FUNCTIONS) {
      const files = await bundlesOf(name, folder);
      const starts = Array.from({ length: runs * STARTS_A_RUN }, () => files.map(timeStart));
      const [times, baseline] = files.map((_, index) => starts.map((pair) => pair[index]));
      figures.push({ work: `Cold start of ${name}`, ...ratio(times, baseline, milliseconds), most: 1.3 });
    }
    return report(figures);
  } finally {
    rmSync(folder, { recursive: true });
  }
}

async function bundlesOf(name, folder) {
  const [own, clients] = [name, `${name}-clients`].map((each) => join(folder, `${each}.cjs`));
  const options = { ...BUNDLING, absWorkingDir: checkoutRoot };
  const { metafile } = await build({
    ...options,
    entryPoints: [`functions/${name}/handler.ts`],
    outfile: own,
    metafile: true,
  });
  const sources = Object.entries(Object.values(metafile.outputs)[0].inputs)
    .filter(([file, { bytesInOutput }]) => bytesInOutput > 0 && !file.includes('node_modules'))
    .map(([file]) => readFileSync(join(checkoutRoot, file), 'utf8'));
  const contents = sources
    .flatMap(clientsUsedIn)
    .map(({ module, used }, index) => `export { ${used} as client${index} } from '${module}';`)
    .join('\n');
  await build({ ...options, stdin: { contents, resolveDir: checkoutRoot, loader: 'ts' }, outfile: clients });
  return [own, clients];
}

/** Imports only the names that are used, so that the baseline is tree-shaken as much as the function. */
function clientsUsedIn(source) {
  return [...source.matchAll(CLIENT_IMPORT)].flatMap(({ groups: { names, all, module } }) => {
    const listed = all
      ? [...source.matchAll(new RegExp(`\\b${all}\\.(?!V\\d)(\\w+)`, 'g'))].map(([, member]) => member)
      : names.split(',').map((each) => each.trim());
    return listed.filter((used) => /^\w+$/.test(used)).map((used) => ({ module, used }));
  });
}

/** From the start of the process until its handler could be called. */
function timeStart(file) {
  const program = `require(${JSON.stringify(file)}); console.log(performance.now()); process.exit()`;
  return Number(execFileSync(process.execPath, ['-e', program], { env: contained(), encoding: 'utf8' }));
}
