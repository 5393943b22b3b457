import { type SpawnOptions, spawn } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { openSync, readFileSync } from 'node:fs';
import { mkdir, symlink, writeFile } from 'node:fs/promises';
import { createServer } from 'node:net';
import { join, resolve } from 'node:path';
import { contained } from '../containment.ts';
import type { Layout } from '../daemon/layout.ts';
import type { Depth, MachineSource, StartMessage } from '../daemon/protocol.ts';
import { spawnUnprivileged } from '../light/isolation.ts';
import { labCgroup, spawnIsolated } from '../machines/cgroup.ts';
import { GATEWAY_ADDRESS } from '../machines/fabric.ts';
import { ensureImage } from '../machines/image.ts';
import { cacheFolder, checkoutRoot, entryPoint, isInstalled } from '../tools/paths.ts';
import { run } from '../tools/run.ts';
import { ensureKubernetes, ensureTool, NEWEST_PACKAGED_KUBERNETES, type Progress } from '../tools/toolchain.ts';
import { CDK } from './cdk.ts';
import { labContext } from './cdk-context.ts';

/** Starts a lab with an empty account. */
export async function launch(lab: Layout, depth: Depth, progress: Progress): Promise<void> {
  const version = NEWEST_PACKAGED_KUBERNETES;
  const machineSource: MachineSource =
    depth === 'full' ? { image: await ensureImage(version, progress) } : { etcd: await lightEtcd(progress) };
  const node = await ensureTool('node', progress);
  const moto = await ensureTool('moto', progress);
  const helm = await ensureTool('helm', progress);
  const aws = await ensureTool('aws', progress);
  const kubectl = join(await ensureKubernetes(version, progress), 'kubectl');

  await mkdir(lab.programs, { recursive: true });
  const muster = isInstalled ? entryPoint('cli/main') : join(checkoutRoot, 'bin/muster');
  for (const [name, program] of Object.entries({ aws, cdk: CDK, helm, kubectl, muster })) {
    await symlink(program, join(lab.programs, name));
  }
  await writeFile(lab.context, JSON.stringify(labContext(depth)));
  const env = { HOME: lab.folder };
  await run(helm, ['package', join(checkoutRoot, 'lab/chart'), '--destination', lab.charts], { env });
  await run(helm, ['repo', 'index', lab.charts, '--url', `http://${GATEWAY_ADDRESS}/charts`], { env });

  progress('Starting the lab');
  const operatorKey = `AKIA${randomBytes(8).toString('hex').toUpperCase()}`;
  await startDaemon(lab, depth, node, { name: lab.name, moto, machineSource, operatorKey });
}

async function lightEtcd(progress: Progress): Promise<string> {
  const named = process.env.MUSTER_LAB_ETCD;
  if (!named) return ensureTool('etcd', progress);
  const program = resolve(named);
  await run(program, ['--version']).catch((cause) => {
    throw new Error(`MUSTER_LAB_ETCD names ${named}, which does not run: give the path of an etcd program`, { cause });
  });
  return program;
}

async function startDaemon(lab: Layout, depth: Depth, node: string, start: StartMessage): Promise<void> {
  const log = openSync(lab.daemonLog, 'a');
  const installer = spawn(node, [entryPoint('lab/host/installer'), lab.name, depth], {
    env: { ...contained(process.env), MUSTER_CACHE: cacheFolder() },
    cwd: lab.folder,
    detached: true,
    stdio: ['pipe', 'pipe', log],
  });
  const args = [entryPoint('lab/daemon/main')];
  const options: SpawnOptions = {
    env: {
      ...contained(),
      PATH: process.env.PATH,
      MUSTER_CACHE: cacheFolder(),
      MUSTER_ACTIONS_FILE: process.env.MUSTER_ACTIONS_FILE,
    },
    cwd: lab.folder,
    detached: true,
    stdio: ['ignore', log, log, 'ipc', installer.stdin, installer.stdout],
  };
  const daemon =
    depth === 'full' ? spawnIsolated(labCgroup(lab.name), node, args, options) : spawnUnprivileged(node, args, options);
  for (const pipe of [installer.stdin, installer.stdout]) pipe?.destroy();
  installer.unref();
  // A socket stays in the namespace that made it, which is how the daemon comes to listen on the host's loopback.
  const onHost = createServer().listen(0, '127.0.0.1');
  await once(onHost, 'listening');
  daemon.send(start, onHost, () => onHost.close());
  const [answer] = await Promise.race([once(daemon, 'message'), once(daemon, 'exit')]);
  if (answer !== 'ready') throw new Error(`the lab did not start:\n${readFileSync(lab.daemonLog, 'utf8').trim()}`);
  daemon.disconnect();
  daemon.unref();
}
