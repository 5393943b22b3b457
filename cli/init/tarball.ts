import { readdirSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { create } from 'tar';
import { checkoutRoot, isInstalled } from '../../lab/tools/paths.ts';
import { run } from '../../lab/tools/run.ts';
import { TARBALL } from './project.ts';

/** Muster is in no registry, so a project carries the copy that made it. A path of this machine would serve nobody else. */
export async function packInto(folder: string): Promise<void> {
  if (!isInstalled) return void (await run('npm', ['pack', '--pack-destination', folder], { cwd: checkoutRoot }));
  // `npm pack` would try to build it again, from a source that is not installed.
  const cwd = dirname(checkoutRoot);
  const files = readdirSync(cwd).filter((name) => name !== 'node_modules');
  await create({ file: join(folder, TARBALL), cwd, prefix: 'package', gzip: true, portable: true }, files);
}
