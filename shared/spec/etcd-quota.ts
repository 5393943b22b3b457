/** The size at which etcd raises the alarm NOSPACE and refuses writes. */
import type { Spec } from './spec.ts';

export const QUOTA_ARGUMENT = 'quota-backend-bytes';

const MIB = 2 ** 20;
/** The default too: twice etcd's own, and within what a survivor can upload. */
const LARGEST_QUOTA = 4096 * MIB;
const SMALLEST_QUOTA = 64 * MIB;
/** What a restore leaves free for kubeadm's and the cluster's own writes. */
const ROOM_AFTER_RESTORE = 256 * MIB;

export function etcdQuota({ components }: Pick<Spec, 'components'>): number {
  return Number(components.etcd?.extraArgs?.[QUOTA_ARGUMENT] ?? LARGEST_QUOTA);
}

export function quotaObjection(value: unknown): string | undefined {
  if (/^[1-9]\d*$/.test(String(value)) && Number(value) >= SMALLEST_QUOTA && Number(value) <= LARGEST_QUOTA)
    return undefined;
  return `a recovery must be able to upload the database: use a number from ${SMALLEST_QUOTA} to ${LARGEST_QUOTA}`;
}

/** The settings of the one member that restores, so that a full database takes writes again. */
export function withRoomFor(spec: Spec, snapshots: readonly { readonly bytes: number }[]): Spec {
  const quota = Math.max(etcdQuota(spec), ...snapshots.map(({ bytes }) => bytes + ROOM_AFTER_RESTORE));
  const extraArgs = { ...spec.components.etcd?.extraArgs, [QUOTA_ARGUMENT]: quota };
  return { ...spec, components: { ...spec.components, etcd: { extraArgs } } };
}
