import { existsSync } from 'node:fs';
import { mkdir, rm, writeFile } from 'node:fs/promises';
import { MINUTE, sleep, systemClock } from '../../shared/core/clock.ts';
import { describeError } from '../../shared/core/errors.ts';
import type { FaultInput } from '../cloud/faults.ts';
import type { Layout } from '../daemon/layout.ts';
import { type Depth, GROUP_TIMEOUT } from '../daemon/protocol.ts';
import { endRecordedDaemon } from '../light/isolation.ts';
import { destroyCgroup, labCgroup } from '../machines/cgroup.ts';
import { cgroup2Mount, isRoot, missingForFullLab, missingForLightLab } from '../tools/prerequisites.ts';
import type { Progress } from '../tools/toolchain.ts';
import { type AppSource, bootstrap, deployAssembly, synthesize } from './cdk.ts';
import { callLab, isUp } from './client.ts';
import { launch } from './launch.ts';

export interface DeployOptions extends AppSource {
  /** How long the lab's CloudFormation waits for a group's instances. */
  readonly groupTimeout?: number;
}

export interface UpOptions extends DeployOptions {
  /** Scripted machines in place of real ones. */
  readonly light?: boolean;
  /** An account with no stack, not even CDK's own. */
  readonly empty?: boolean;
  readonly faults?: readonly FaultInput[];
}

const DELETION_TIMEOUT = 2 * MINUTE;

/** Starts the lab unless it is running, and deploys. If the app is invalid, a lab started for it is stopped again. */
export async function up(lab: Layout, options: UpOptions, progress: Progress): Promise<void> {
  const depth = options.light ? 'light' : 'full';
  const wasUp = await isUp(lab);
  if (wasUp) await requireDepth(lab, depth);
  else await prepareHost(lab, depth);
  let assembly: string | undefined;
  try {
    if (!wasUp) await launch(lab, depth, progress);
    if (!options.empty) assembly = await prepare(lab, options, progress);
  } catch (error) {
    if (!wasUp) await removeLab(lab);
    throw error;
  }
  for (const fault of options.faults ?? []) await callLab(lab, 'addFault', fault);
  await callLab(lab, 'setGroupTimeout', { groupTimeout: options.groupTimeout ?? GROUP_TIMEOUT });
  if (assembly) await deployAssembly(lab, assembly);
}

export async function deploy(lab: Layout, options: DeployOptions, progress: Progress): Promise<void> {
  await callLab(lab, 'setGroupTimeout', { groupTimeout: options.groupTimeout ?? GROUP_TIMEOUT });
  await deployAssembly(lab, await prepare(lab, options, progress));
}

/** Returns the folder of the cloud assembly. */
async function prepare(lab: Layout, source: AppSource, progress: Progress): Promise<string> {
  progress('Synthesizing the app');
  const bootstrapping = bootstrap(lab);
  const synthesizing = synthesize(lab, source, progress);
  // Neither is left running when the other fails.
  await Promise.allSettled([bootstrapping, synthesizing]);
  return bootstrapping.then(() => synthesizing);
}

/** Removes what a crashed lab of this name has left. */
async function prepareHost(lab: Layout, depth: Depth): Promise<void> {
  const missing = depth === 'light' ? missingForLightLab() : missingForFullLab();
  if (missing.length > 0) throw new Error(missing.join('\n'));
  if (depth === 'full' || existsSync(lab.folder)) await removeLab(lab);
  await mkdir(lab.folder, { recursive: true, mode: 0o700 });
  if (depth === 'light') await writeFile(lab.lightDaemon, '');
}

async function requireDepth(lab: Layout, wanted: Depth): Promise<void> {
  const { depth } = await callLab(lab, 'connection', null);
  if (depth === wanted) return;
  const other = 'name another lab with MUSTER_LAB';
  throw new Error(`a ${depth} lab is up, and cannot become a ${wanted} one: run "muster lab down" first, or ${other}`);
}

/** Removes the whole lab, even if its stacks cannot be deleted. Returns the reason in that case. */
export async function down(lab: Layout, { force = false } = {}): Promise<string | undefined> {
  const done = new AbortController();
  try {
    if (force || !(await isUp(lab))) return undefined;
    await callLab(lab, 'clearFaults', {});
    const timeout = sleep(systemClock, DELETION_TIMEOUT, done.signal).then(() => 'the deletion did not end in time');
    return await Promise.race([callLab(lab, 'destroyStacks', null).then(() => undefined), timeout]);
  } catch (error) {
    return describeError(error);
  } finally {
    done.abort();
    await removeLab(lab);
  }
}

async function removeLab(lab: Layout): Promise<void> {
  if (existsSync(lab.lightDaemon)) await endRecordedDaemon(lab.lightDaemon);
  else await endFullLab(lab);
  await rm(lab.folder, { recursive: true, force: true, maxRetries: 5 });
}

async function endFullLab({ name }: Layout): Promise<void> {
  // Without root, a cgroup of this name is somebody else's lab.
  if (isRoot() && cgroup2Mount() && existsSync(labCgroup(name))) await destroyCgroup(labCgroup(name));
}
