/** The size at which etcd raises the alarm NOSPACE and refuses writes. */

import { MAX_QUOTA, MIB, QUOTA_ARGUMENT } from './defaults.ts';
import type { Spec } from './spec.ts';

/** What a restore leaves free for kubeadm's and the cluster's own writes. */
const FREE_AFTER_RESTORE = 256 * MIB;

export function etcdQuota({ components }: Pick<Spec, 'components'>): number {
  return Number(components.etcd?.extraArgs?.[QUOTA_ARGUMENT] ?? MAX_QUOTA);
}

/** The settings of the one member that restores, so that a full database takes writes again. */
export function withQuotaFor(
  spec: Spec,
  snapshots: readonly { readonly bytes: number; readonly databaseBytes?: number }[],
): Spec {
  const sizes = snapshots.map(({ bytes, databaseBytes = bytes }) => databaseBytes);
  const quota = Math.max(etcdQuota(spec), ...sizes.map((size) => size + FREE_AFTER_RESTORE));
  const extraArgs = { ...spec.components.etcd?.extraArgs, [QUOTA_ARGUMENT]: quota };
  return { ...spec, components: { ...spec.components, etcd: { extraArgs } } };
}
