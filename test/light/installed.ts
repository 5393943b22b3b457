/** The package as a user gets it: built from a copy of this tree, and installed in an empty folder. */
import { execFileSync } from 'node:child_process';
import { cpSync, existsSync, mkdirSync, readdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { checkoutRoot } from '../../lab/tools/paths.ts';
import { run } from '../../lab/tools/run.ts';

export const PEERS = ['aws-cdk-lib', 'constructs'];

/** The variables that `npm test` sets for its children would mislead npm in another folder. */
export function usersEnvironment() {
  const isOfCheckout = (name) => /^npm_(package|lifecycle|command|config_local_prefix)/.test(name);
  return Object.fromEntries(Object.entries(process.env).filter(([name]) => !isOfCheckout(name)));
}

const npm = (cwd, ...args) => run('npm', args, { cwd, env: usersEnvironment() });

/** A repository with the files as they are now, committed or not. */
export async function repositoryIn(folder) {
  const listing = ['ls-files', '-z', '--cached', '--others', '--exclude-standard'];
  const files = execFileSync('git', listing, { cwd: checkoutRoot, encoding: 'utf8' }).split('\0');
  for (const file of files.filter((each) => each && existsSync(join(checkoutRoot, each)))) {
    cpSync(join(checkoutRoot, file), join(folder, file));
  }
  const git = (...args) =>
    run('git', ['-c', 'user.name=Test', '-c', 'user.email=test@invalid', ...args], { cwd: folder });
  await git('init');
  await git('add', '.');
  await git('commit', '--no-gpg-sign', '--message', 'Copy');
  return folder;
}

export async function pack(repository) {
  symlinkSync(join(checkoutRoot, 'node_modules'), join(repository, 'node_modules'));
  await npm(repository, 'pack');
  return join(
    repository,
    readdirSync(repository).find((file) => file.endsWith('.tgz')),
  );
}

/** The peers are linked and not unpacked again, which would be most of the time. Linking fails if npm brought them. */
export async function install(source, folder) {
  mkdirSync(folder);
  writeFileSync(join(folder, 'package.json'), '{}');
  await npm(folder, 'install', '--omit=peer', '--prefer-offline', '--no-audit', '--no-fund', source);
  for (const peer of PEERS) symlinkSync(join(checkoutRoot, 'node_modules', peer), join(folder, 'node_modules', peer));
  return folder;
}
