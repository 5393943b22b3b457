/** How kubectl starts this command. */
import { realpathSync, statSync } from 'node:fs';
import { delimiter, join, sep } from 'node:path';

/** npx and npm's scripts put their own folders on the PATH, which kubectl will not have. */
export function isMusterOnPath({ PATH = '', npm_command: isRunByNpm }: NodeJS.ProcessEnv): boolean {
  return PATH.split(delimiter)
    .filter((folder) => !(isRunByNpm && folder.endsWith(`node_modules${sep}.bin`)))
    .some((folder) => folder && isProgram(join(folder, 'muster')));
}

export function commandByPath(): string[] {
  return ['node', ...process.execArgv, realpathSync(process.argv[1] ?? '')];
}

function isProgram(file: string): boolean {
  try {
    const stats = statSync(file);
    return stats.isFile() && (process.platform === 'win32' || (stats.mode & 0o111) !== 0);
  } catch {
    return false;
  }
}
