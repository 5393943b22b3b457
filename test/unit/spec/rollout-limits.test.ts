import { describe, expect, it } from 'vitest';
import { parseConfig } from '../../../infra/config/read.ts';
import { limitsAt } from '../../../shared/spec/revisions/rollout-limits.ts';
import { aSpec } from '../a-spec.ts';

const groupWith = (general) => aSpec({ nodeGroups: { general } }).groups.find(({ name }) => name === 'general');
const readGroups = (groups, rest = '') =>
  parseConfig(
    `apiVersion: muster/v1\nname: demo\nkubernetesVersion: "1.34.3"\n${rest}nodeGroups:\n  { ${groups} }`,
    'f',
  );
const read = (group, rest) => readGroups(`a: { ${group} }`, rest);

describe('maxSurge and maxUnavailable', () => {
  it.each([
    [3, 2, 500, [3, 2]],
    ['10%', '10%', 500, [50, 50]],
    ['10%', '10%', 11, [2, 1]],
    [' 7 % ', 0, 100, [7, 0]],
    ['10%', '10%', 9, [1, 0]],
    ['10%', 0, 0, [1, 0]],
    [0, '10%', 9, [0, 1]],
    ['0%', '10%', 0, [0, 1]],
  ])('of %j and %j, at a desired capacity of %i, are %j', (maxSurge, maxUnavailable, desired, limits) => {
    const found = limitsAt(groupWith({ maxSurge, maxUnavailable }), desired);
    expect([found.maxSurge, found.maxUnavailable]).toEqual(limits);
  });

  it('are stored with numbers that an earlier release can use, and change no hash', () => {
    const { machineHash, nodeHash, digests } = groupWith({ minSize: 30 });
    const group = groupWith({ minSize: 30, maxSurge: '10%', maxUnavailable: '5%' });
    expect(group).toMatchObject({ maxSurge: 3, maxUnavailable: 1, machineHash, nodeHash });
    expect(group.digests).toEqual(digests);
    expect(JSON.stringify(groupWith({ maxSurge: 2 }))).not.toContain('Percent');
  });

  it.each(['10%', '"10 %"', '10 %', '100%'])('may be written %s', (text) => {
    expect(() => read(`maxSurge: ${text}, maxUnavailable: ${text}`)).not.toThrow();
  });

  it.each(['101%', '2.5%', '-5%', '0.1', '"%"', 'ten', '5001', '"10"'])('may not be %s', (text) => {
    expect(() => read(`maxSurge: ${text}`)).toThrow(/^f:5 .*maxSurge.*or a whole percentage from 0% to 100%$/);
  });

  it('may not both be nothing', () => {
    expect(() => read('maxSurge: 0%, maxUnavailable: 0%')).toThrow('no node could ever be replaced');
  });

  it('need room in podCidr at the full size of the group', () => {
    expect(() => read('maxSize: 200, maxSurge: 10%', 'podCidr: 100.96.0.0/16\n')).not.toThrow();
    expect(() => read('maxSize: 200, maxSurge: 50%', 'podCidr: 100.96.0.0/16\n')).toThrow(/at full size needs 30\d/);
  });

  it.each(['', 'b: { maxSize: 5000 }, c: { maxSize: 5000 }'])('need room above a full cluster, beside "%s"', (rest) => {
    const withSurge = (maxSurge) => () =>
      readGroups(`a: { maxSize: 5000, maxSurge: ${maxSurge} }, ${rest}`, 'podCidr: 100.96.0.0/11\n');
    expect(withSurge('50%')).not.toThrow();
    expect(withSurge('100%')).toThrow(/for 8192 nodes, and a replacement at full size needs 1000\d/);
  });
});
