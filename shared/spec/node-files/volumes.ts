/** A group's disks. All are gp3. */

/** What gp3 gives at any size, and at no extra cost. */
export const GP3_BASELINE = { iops: 3000, throughput: 125 } as const;

export const IOPS_PER_GIB = 500;

/** AWS recommends /dev/sdf to /dev/sdp for volumes beside the root. */
export const DEVICE_LETTERS = 'fghijklmnop';

/** Its size, in GiB, holds the largest database three times, for a defragmentation and a snapshot from the leader. */
export const ETCD_VOLUME = { device: '/dev/sdz', mountPath: '/var/lib/etcd', size: 20 } as const;

export const MOUNT_PATH_PATTERN = /^(?=.{1,100}$)(\/\w[\w.-]*)+$/;

/** The system runs from these, or Muster's scripts do. */
const SYSTEM_PATHS = [
  ...'/bin /boot /dev /etc /lib /lib64 /proc /run /sbin /snap /sys /usr /var/lock /var/run /var/snap'.split(' '),
  ...['amazon', 'cloud', 'dpkg', 'muster', 'snapd', 'systemd'].map((name) => `/var/lib/${name}`),
];

export function isWithin(path: string, folder: string): boolean {
  return `${path}/`.startsWith(`${folder}/`);
}

/** Whether it is one of the system's folders, is in one, or would hide one. */
export function isSystemPath(path: string): boolean {
  return SYSTEM_PATHS.some((each) => isWithin(path, each) || isWithin(each, path));
}

/** In the order of mounting: a folder comes before those in it. */
export function inMountOrder<T extends { readonly mountPath: string }>(volumes: readonly T[] = []): T[] {
  return volumes.toSorted((a, b) => (a.mountPath < b.mountPath ? -1 : 1));
}
