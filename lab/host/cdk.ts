/** `lab up` and `lab deploy` run the `cdk` command, as a user would after `lab env`. */
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { mkdir, mkdtemp } from 'node:fs/promises';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { ACCOUNT, REGION } from '../cloud/account.ts';
import type { Variables } from '../containment.ts';
import type { Layout } from '../daemon/layout.ts';
import { BOOTSTRAP_STACK } from '../daemon/protocol.ts';
import { checkoutRoot, entryPoint, isInstalled } from '../tools/paths.ts';
import { run, shellWord } from '../tools/run.ts';
import { ensureTool, type Progress } from '../tools/toolchain.ts';
import { callLab } from './client.ts';
import { labVariables } from './environment.ts';

export const CDK: string = createRequire(import.meta.url).resolve('aws-cdk/bin/cdk');

export interface AppSource {
  readonly config?: string;
  readonly app?: string;
}

/** Does nothing if the account is bootstrapped already. */
export async function bootstrap(lab: Layout): Promise<void> {
  if ((await callLab(lab, 'stackNames', null)).includes(BOOTSTRAP_STACK)) return;
  // Without an app, so that it is not synthesized for this too.
  await cdk(lab, ['bootstrap', `aws://${ACCOUNT}/${REGION}`, '--app', '']);
}

/** Returns the folder of the cloud assembly. */
export async function synthesize(lab: Layout, source: AppSource, progress: Progress): Promise<string> {
  await mkdir(join(lab.folder, 'assemblies'), { recursive: true });
  const folder = await mkdtemp(join(lab.folder, 'assemblies/assembly-'));
  const node = await ensureTool('node', progress);
  if (!isInstalled) await run(node, [entryPoint('infra/bundle')]);
  const config = source.config ?? (existsSync('cluster.yaml') ? 'cluster.yaml' : join(checkoutRoot, 'cluster.yaml'));
  const app = source.app ?? [node, entryPoint('infra/app')].map(shellWord).join(' ');
  // `cdk` takes the quotes off a value that begins and ends with one.
  const options = ['--app', `${app} `, '--build', '', '--context', `config=${config}`, '--output', folder];
  // CDK's own check of the template takes most of a synthesis, and for a cluster file it would only warn.
  const env = source.app ? {} : { CDK_VALIDATION: 'false' };
  await cdk(lab, ['list', ...options], env).catch(({ message }: Error) => {
    // From that line on, it repeats what the app printed.
    throw new Error(`the app could not be synthesized:\n${message.replace(/\n[^\n]*: Subprocess exited .*/s, '')}`);
  });
  return folder;
}

/** Every stack, also those inside a stage. */
export function deployAssembly(lab: Layout, folder: string): Promise<void> {
  return cdk(lab, ['deploy', '**', '--app', folder, '--require-approval', 'never', '--progress', 'errors-only']);
}

/** Rejects with `cdk`'s output, without its progress lines for assets. */
async function cdk(lab: Layout, args: readonly string[], variables: Variables = {}): Promise<void> {
  const env = { ...variables, ...process.env, ...(await labVariables(lab)) };
  const command = spawn(process.execPath, [CDK, ...args, '--ci=false'], { env, stdio: ['ignore', 'ignore', 'pipe'] });
  const [printed, [code]] = await Promise.all([text(command.stderr), once(command, 'close')]);
  if (code !== 0) throw new Error(printed.replace(/^\S+: (start|success): .*\n/gm, '').trim());
}
