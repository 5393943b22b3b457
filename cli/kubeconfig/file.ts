import * as fs from 'node:fs';
import { homedir } from 'node:os';
import { delimiter, dirname, join } from 'node:path';

/** The first file that kubectl reads, because its entries override those of later files. */
export function defaultKubeconfig(): string {
  return process.env.KUBECONFIG?.split(delimiter).find(Boolean) ?? join(homedir(), '.kube', 'config');
}

/** Rewrites the file atomically, under kubectl's lock. A symbolic link, the owner and the mode are kept. */
export function rewriteFile(file: string, change: (text: string) => string): void {
  fs.mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
  const before = fs.statSync(file, { throwIfNoEntry: false });
  if (before && !before.isFile()) throw new Error('it is not a file: name one with --kubeconfig');
  const lock = takeLock(`${file}.lock`);
  try {
    if (before) replaceAtomically(fs.realpathSync(file), before, change);
    else fs.writeFileSync(file, change(''), { mode: 0o600 });
  } finally {
    fs.rmSync(lock);
  }
}

function takeLock(lock: string): string {
  try {
    fs.writeFileSync(lock, '', { flag: 'wx' });
    return lock;
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== 'EEXIST') throw error;
    throw new Error(`another program is changing it: try again, or delete ${lock} if none is`);
  }
}

function replaceAtomically(file: string, { mode, uid, gid }: fs.Stats, change: (text: string) => string): void {
  fs.accessSync(file, fs.constants.W_OK);
  const draft = `${file}.${process.pid}`;
  try {
    fs.writeFileSync(draft, change(fs.readFileSync(file, 'utf8')), { mode: 0o600, flush: true });
    fs.chownSync(draft, uid, gid);
    fs.chmodSync(draft, mode);
    fs.renameSync(draft, file);
  } finally {
    fs.rmSync(draft, { force: true });
  }
}
