import { spawnSync } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';
import { release } from 'node:os';
import { delimiter, join } from 'node:path';

export const MICROMAMBA_MISSING =
  'micromamba is missing. Install it: https://mamba.readthedocs.io/en/latest/installation/micromamba-installation.html';

/** `unshare`'s options for a light lab. */
export const USER_NAMESPACE = ['--user', '--map-root-user', '--net', '--mount', '--pid', '--fork', '--kill-child'];

type Check = readonly [met: boolean, remedy: string];

/** Programs of the host, and the Debian packages that hold them. */
const PROGRAMS = { unshare: 'util-linux', nsenter: 'util-linux', flock: 'util-linux', mount: 'mount', ip: 'iproute2' };
const IMAGE_PROGRAMS = { wget: 'wget', gpgv: 'gpgv' };

/** What this host lacks for a lab with real machines, each with its remedy. */
export function missingForFullLab(): string[] {
  return missingFor('full', () => [
    [isRoot(), 'The full lab needs root. Run it with sudo, or use the light lab: muster lab up --light'],
    [isLinuxAtLeast(5, 14), `Linux ${release()} cannot kill a whole cgroup. Use Linux 5.14 or later.`],
    ...programChecks(IMAGE_PROGRAMS),
    [isOnPath('apt-get') || isOnPath('debootstrap'), "debootstrap is missing. Install your system's package of it."],
    [cgroup2Mount() !== undefined, 'No cgroup2 is mounted. Boot with systemd.unified_cgroup_hierarchy=1.'],
  ]);
}

/** The same, for a lab with scripted machines. */
export function missingForLightLab(): string[] {
  return missingFor('light', () => [
    [isLinuxAtLeast(5, 11), `Linux ${release()} lets only root mount an overlay. Use Linux 5.11 or later.`],
    [
      !isOnPath('unshare') || spawnSync('unshare', [...USER_NAMESPACE, 'true']).status === 0,
      'The light lab needs unprivileged user namespaces, which this host refuses. See docs/contributing/light-lab.md.',
    ],
  ]);
}

function missingFor(depth: string, ownChecks: () => Check[]): string[] {
  const { platform, arch } = process;
  if (platform !== 'linux' || arch !== 'x64') {
    return [`The ${depth} lab needs Linux on x86-64, not ${platform} on ${arch}. Use a virtual machine.`];
  }
  const checks: Check[] = [
    ...ownChecks(),
    [isOnPath('micromamba'), MICROMAMBA_MISSING],
    ...programChecks(PROGRAMS),
    [hasOverlay(), 'The kernel has no overlay file system. Run: modprobe overlay'],
  ];
  return checks.filter(([met]) => !met).map(([, remedy]) => remedy);
}

function programChecks(programs: Readonly<Record<string, string>>): Check[] {
  return Object.entries(programs).map(([program, source]) => [
    isOnPath(program),
    `${program} is missing. Run: apt-get install ${source}`,
  ]);
}

export function isRoot(): boolean {
  return process.getuid?.() === 0;
}

export function isOnPath(program: string): boolean {
  return (process.env.PATH ?? '').split(delimiter).some((folder) => existsSync(join(folder, program)));
}

/** `/sys/fs/cgroup` on most hosts, and a folder below it on those with the hybrid layout. */
export function cgroup2Mount(): string | undefined {
  return /^\S+ (\S+) cgroup2 /m.exec(readFileSync('/proc/self/mounts', 'utf8'))?.[1];
}

function isLinuxAtLeast(wantedMajor: number, wantedMinor: number): boolean {
  const [major = 0, minor = 0] = release()
    .split('.')
    .map((part) => Number.parseInt(part, 10));
  return major > wantedMajor || (major === wantedMajor && minor >= wantedMinor);
}

/** A module is loaded by the first mount. */
function hasOverlay(): boolean {
  return (
    /\boverlay$/m.test(readFileSync('/proc/filesystems', 'utf8')) ||
    existsSync(`/lib/modules/${release()}/kernel/fs/overlayfs`)
  );
}
