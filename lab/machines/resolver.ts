import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { run } from '../tools/run.ts';

/** The lab has no DNS, only hosts files. */
export interface Resolver {
  set(hosts: Readonly<Record<string, string>>): void;
  /** The files of `/etc`, by name, with which a machine resolves the names set so far. */
  files(): Record<'hosts' | 'resolv.conf', string>;
}

const LOCALHOST = '127.0.0.1 localhost\n';

/**
 * Covers the host's resolver files in this mount namespace. Nothing listens at `nameserver`, so a lookup
 * that misses is refused at once.
 */
export async function createResolver(folder: string, nameserver: string): Promise<Resolver> {
  const files = { hosts: LOCALHOST, 'resolv.conf': `nameserver ${nameserver}\noptions timeout:1 attempts:1\n` };
  // Other sources, such as systemd-resolved, would answer from outside the lab.
  for (const [name, text] of Object.entries({ ...files, 'nsswitch.conf': 'hosts: files\n' })) {
    writeFileSync(join(folder, name), text);
    if (existsSync(join('/etc', name))) await run('mount', ['--bind', join(folder, name), join('/etc', name)]);
  }
  return {
    set(hosts) {
      const lines = Object.entries(hosts).map(([name, address]) => `${address} ${name}\n`);
      files.hosts = LOCALHOST + lines.join('');
      overwrite(join(folder, 'hosts'), files.hosts);
    },
    files: () => ({ ...files }),
  };
}

/** A rename would not reach the mount, and truncating would show a reader an empty file. */
function overwrite(file: string, text: string): void {
  writeFileSync(file, text.padEnd(readFileSync(file).length, '\n'), { flag: 'r+' });
}
