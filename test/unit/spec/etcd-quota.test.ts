import { expect, it } from 'vitest';
import { etcdQuota, withQuotaFor } from '../../../shared/spec/etcd-quota.ts';
import { aSpec } from '../a-spec.ts';

const MIB = 2 ** 20;
const withQuota = (value) => aSpec({ etcd: { extraArgs: { 'quota-backend-bytes': value } } });

it.each([
  [[20], 4096],
  [[4100], 4356],
  [[3000, 4000], 4256],
])('snapshots of %j MiB are restored with a quota of %i MiB', (sizes, quota) => {
  const snapshots = sizes.map((size) => ({ bytes: size * MIB }));

  expect(etcdQuota(withQuotaFor(aSpec(), snapshots))).toBe(quota * MIB);
});

it('a compressed snapshot counts with the size of its database', () => {
  expect(etcdQuota(withQuotaFor(aSpec(), [{ bytes: 400 * MIB, databaseBytes: 4100 * MIB }]))).toBe(4356 * MIB);
});

it('a quota can be lowered', () => {
  expect(etcdQuota(withQuota(String(64 * MIB)))).toBe(64 * MIB);
});
