/**
 * `npm test`, and with `--long` `npm run test:long`: installs what is missing, bundles the functions, and runs vitest.
 * Further arguments go to vitest, and choose among the tests of both suites.
 * A whole `npm test` ends by comparing the functions' grants with what they used.
 */
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { ensureImage } from '../lab/machines/image.ts';
import { checkoutRoot } from '../lab/tools/paths.ts';
import { ensureKubernetes, ensureTool, NEWEST_PACKAGED_KUBERNETES as VERSION } from '../lab/tools/toolchain.ts';
import { describeError } from '../shared/core/errors.ts';
import { ACTIONS_FILE } from './grants/ledger.ts';
import { LAB_SUITES } from './lab-suites.ts';

const isLong = process.argv[2] === '--long';
const filters = process.argv.slice(isLong ? 3 : 2);
const suites = LAB_SUITES.filter((suite) => suite.isLong === isLong);
const possible = suites.filter(({ missing }) => missing.length === 0);
const leftOut = suites
  .filter(({ missing }) => missing.length > 0)
  .map(({ folder, depth, missing }) => [`The ${depth}-lab tests in ${folder} were left out:`, ...missing].join('\n  '));
const PREPARATIONS = {
  light: () => Promise.all([ensureTool('etcd', console.error), ensureKubernetes(VERSION, console.error)]),
  full: () => ensureImage(VERSION, console.error),
};

async function runFile(...args) {
  const [code] = await once(
    spawn(join(checkoutRoot, 'bin/run'), args, { stdio: 'inherit', cwd: checkoutRoot }),
    'exit',
  );
  return code ?? 1;
}

const vitest = (...args) => runFile('test/on-node-24.ts', 'node_modules/vitest/vitest.mjs', 'run', ...args);
const projects = (names) => vitest(...names.map((name) => `--project=${name}`));

async function runLabs() {
  for (const { depth } of possible) await PREPARATIONS[depth]?.();
  return possible.length > 0 ? projects(possible.map(({ name }) => name)) : 0;
}

/** The quick tests use the time that the labs spend waiting. */
async function runAll() {
  rmSync(ACTIONS_FILE, { force: true });
  const [quick, labs] = await Promise.all([projects(['unit', 'simulation']), runLabs()]);
  return quick || labs || (leftOut.length === 0 ? runFile('test/on-node-24.ts', 'test/grants/main.ts') : 0);
}

try {
  if (leftOut.length > 0 && process.env.CI) throw new Error(`CI must run every test.\n${leftOut.join('\n')}`);
  for (const tool of ['node', 'moto', 'helm', 'aws', 'cfn-lint', 'shellcheck']) await ensureTool(tool, console.error);
  const runTests = filters.length > 0 ? () => vitest(...filters) : isLong ? runLabs : runAll;
  process.exitCode = (await runFile('infra/bundle.ts')) || (await runTests());
  for (const notice of leftOut) console.error(notice);
} catch (error) {
  console.error(describeError(error));
  process.exitCode = 1;
}
