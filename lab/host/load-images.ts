/** Gives a lab's machines container images. Later machines import them as their containerd starts. */
import { randomUUID } from 'node:crypto';
import { existsSync } from 'node:fs';
import { copyFile, mkdir, readdir, rename, rm } from 'node:fs/promises';
import { join } from 'node:path';
import type { Layout } from '../daemon/layout.ts';
import { enterCommand } from '../machines/agent.ts';
import { isFrozen, labCgroup } from '../machines/cgroup.ts';
import { imageNamesIn } from '../machines/image-archive.ts';
import { archivesFolder, machinesFolder } from '../machines/machines.ts';
import { run } from '../tools/run.ts';
import { callLab } from './client.ts';

/** A machine that is being prepared restarts its containerd, and `start` waits for that. */
const IMPORT = 'import-images.sh 2>/dev/null || { systemctl start containerd && import-images.sh; }';

/** Returns the images' names. */
export async function loadImages(lab: Layout, archive: string): Promise<string[]> {
  if (!existsSync(archive)) throw new Error(`there is no file ${archive}: name an archive that "docker save" wrote`);
  const names = await imageNamesIn(archive);
  if ((await callLab(lab, 'connection', null)).depth === 'light') {
    throw new Error('the machines of a light lab are scripted and run no containers: "lab load" needs the full lab');
  }
  const kept = await keep(archive, archivesFolder(lab.folder));
  try {
    const machines = existsSync(machinesFolder(lab.folder)) ? await readdir(machinesFolder(lab.folder)) : [];
    await Promise.all(machines.map((instanceId) => importOn(lab, instanceId)));
  } catch (cause) {
    await rm(kept);
    throw new Error(`${archive} could not be imported: ${(cause as Error).message}`, { cause });
  }
  return names;
}

/** Named by the time, so that a tag that is loaded twice ends as the later image. No machine sees half a copy. */
async function keep(archive: string, folder: string): Promise<string> {
  const copy = join(folder, `${Date.now()}-${randomUUID()}`);
  await mkdir(folder, { recursive: true });
  await copyFile(archive, copy);
  await rename(copy, `${copy}.tar`);
  return `${copy}.tar`;
}

/** A machine that is off or hangs gets them at its next boot, and one that ends meanwhile needs none. */
async function importOn(lab: Layout, instanceId: string): Promise<void> {
  const pidNow = (): Promise<number | undefined> => callLab(lab, 'pidOf', { instanceId }).catch(() => undefined);
  const pid = await pidNow();
  if (pid === undefined || (await isFrozen(join(labCgroup(lab.name), instanceId)))) return;
  const { program, args } = enterCommand(pid, ['sh', '-c', IMPORT]);
  await run(program, args).catch(async (cause: Error) => {
    if ((await pidNow()) === pid) throw new Error(cause.message.replace(program, instanceId), { cause });
  });
}
