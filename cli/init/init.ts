import { existsSync, lstatSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { Command } from 'commander';
import { parseConfig } from '../../infra/config/read.ts';
import { OUTPUT_FORMAT } from '../../shared/api/viewer.ts';
import { type CommonOptions, jsonOption } from '../arguments.ts';
import { Failure } from '../failure.ts';
import { list, print } from '../output.ts';
import { CDK_JSON, type Choices, clusterYaml, GITIGNORE, PACKAGE, packageJson, TARBALL } from './project.ts';
import { packInto } from './tarball.ts';

const KUBERNETES_VERSION = '1.36.4';
const NO_ACCESS = 'Nobody can use kubectl until you put a role under "access" in cluster.yaml.';

export const initCommand = new Command('init')
  .description('write a project that deploys a cluster; overwrites no file')
  .argument('[folder]', 'where to write it', '.')
  .option('--name <name>', "the cluster's name", 'demo')
  .option('--kubernetes-version <version>', 'its version', KUBERNETES_VERSION)
  .option('--admin <role>', "who administers it: a role's ARN, or the name of a permission set")
  .addOption(jsonOption())
  .action(async (given: string, options: Choices & CommonOptions) => {
    const folder = resolve(given);
    const has = (file: string): boolean => lstatSync(join(folder, file), { throwIfNoEntry: false }) !== undefined;
    const own = { 'cluster.yaml': checked(clusterYaml(options)), 'cdk.json': CDK_JSON };
    const taken = Object.keys(own).filter(has);
    if (taken.length > 0) {
      throw new Error(`${folder} has ${taken.join(' and ')} already, so nothing was written: name another folder`);
    }
    const install = has('package.json') ? `npm install ./${TARBALL}` : 'npm install';
    const hasMuster = dependsOnMuster(join(folder, 'package.json'));
    const isPacked = !hasMuster && !has(TARBALL);
    const all = { ...own, 'package.json': packageJson(options), '.gitignore': GITIGNORE };
    const missing = Object.entries(all).filter(([file]) => !has(file));

    mkdirSync(folder, { recursive: true });
    if (isPacked) await packInto(folder);
    for (const [file, text] of missing) writeFileSync(join(folder, file), text, { flag: 'wx' });

    const files = [...missing.map(([file]) => file), ...(isPacked ? [TARBALL] : [])];
    const next = [hasMuster ? 'npm install' : install, 'npx cdk bootstrap', 'npx cdk deploy'];
    const text = [
      ...list(`Written in ${folder}`, files),
      ...(options.admin ? [] : [NO_ACCESS]),
      ...list('Next, in that folder', next),
    ];
    print({ format: OUTPUT_FORMAT, cluster: options.name, folder, files, next }, options, text.join('\n\n'));
  });

function checked(text: string): string {
  try {
    parseConfig(text, 'cluster.yaml');
    return text;
  } catch (error) {
    throw new Failure('usage', (error as Error).message.replace(/^cluster\.yaml:\d+ +/gm, ''));
  }
}

function dependsOnMuster(file: string): boolean {
  if (!existsSync(file)) return false;
  try {
    const { dependencies, devDependencies } = JSON.parse(readFileSync(file, 'utf8'));
    return PACKAGE in { ...dependencies, ...devDependencies };
  } catch (cause) {
    throw new Error(`${file} cannot be read, so nothing was written`, { cause });
  }
}
