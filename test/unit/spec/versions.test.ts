import { describe, expect, it } from 'vitest';
import { changeErrors } from '../../../shared/spec/validation/changes.ts';
import { workerVersion } from '../../../shared/spec/versions/versions.ts';
import { aSpec } from '../a-spec.ts';

describe('a deploy', () => {
  it.each([
    ['3.5.25', { kubernetesVersion: '1.34.3' }, /3.6.14 can follow only 3.5.26 or later/],
    ['3.6.5', { etcdVersion: '3.5.27' }, /cannot go back a minor version to 3.5.27/],
    ['3.5.26', { etcdVersion: '3.7.0' }, /skips a minor version: deploy etcdVersion 3.6.14 first/],
    ['3.5.26', { kubernetesVersion: '1.34.3' }, /^$/],
    ['3.5.100', { kubernetesVersion: '1.34.3' }, /^$/],
    ['3.5.9', { kubernetesVersion: '1.34.3', etcdVersion: '3.5.26' }, /^$/],
  ])('to a cluster with etcd %s of %j is answered %s', (etcdVersion, changes, answer) => {
    const current = aSpec({ kubernetesVersion: '1.33.4', etcdVersion });
    const next = aSpec({ kubernetesVersion: '1.33.4', ...changes });

    expect(changeErrors(next, current, { kubernetesVersion: '1.33.4', etcdVersion }).join()).toMatch(answer);
  });

  it.each([
    ['3.6.10', 'can follow only 3.6.11 or later: deploy etcdVersion 3.6.14 first'],
    ['3.6.11', undefined],
  ])('of etcd 3.7 to a cluster with etcd %s is answered %s', (etcdVersion, answer) => {
    const [current, next] = [
      aSpec({ kubernetesVersion: '1.36.4', etcdVersion }),
      aSpec({ kubernetesVersion: '1.37.0' }),
    ];

    expect(changeErrors(next, current, { kubernetesVersion: '1.36.4', etcdVersion })).toEqual(
      answer ? [expect.stringContaining(answer)] : [],
    );
  });

  it('that leaves the versions alone is accepted, though a rollback has left them behind what runs', () => {
    const old = { kubernetesVersion: '1.33.4' };

    expect(
      changeErrors(aSpec({ ...old, recovery: 'manual' }), aSpec(old), {
        kubernetesVersion: '1.34.3',
        etcdVersion: '3.6.5',
      }),
    ).toEqual([]);
  });
});

it.each([
  ['1.34.3', '1.33.4', '1.33.4'],
  ['1.34.10', '1.34.9', '1.34.9'],
  ['1.34.1', '1.34.3', '1.34.1'],
  ['1.33.4', '1.34.3', '1.34.3'],
])('when %s is wanted and the oldest API server is %s, a worker joins with %s', (wanted, oldest, expected) => {
  expect(workerVersion(aSpec({ kubernetesVersion: wanted }), { kubernetesVersion: oldest })).toBe(expected);
});
