import { spawnSync } from 'node:child_process';
import { describe, expect, it } from 'vitest';

const muster = (...args) =>
  spawnSync('bin/muster', args, { encoding: 'utf8', env: { ...process.env, MUSTER_LAB: 'test-absent' } });

describe('the command', () => {
  it.each([
    [['explain', 'node-1'], 'Write an instance id like'],
    [['status', '--timeout', 'soon'], 'Write a duration like'],
    [['status'], 'ECONNREFUSED', 6],
    [['lab', 'env'], 'the lab is not up: run "muster lab up"'],
    [['lab', 'fault', 'throttle', '--rate', '7'], '--rate'],
    [['lab', 'up', '--config', 'a', '--app', 'b'], 'cannot be used with'],
  ])('answers %j with one line and a failure', (args, message, code = 1) => {
    const { status, stdout, stderr } = muster(...args);

    expect(stderr).toContain(message);
    expect(stderr.trim().split('\n')).toHaveLength(1);
    expect([status, stdout]).toEqual([code, '']);
  });

  it('takes down a lab that is not there without complaint', () => {
    expect(muster('lab', 'down')).toMatchObject({ status: 0, stdout: 'The lab is down.\n' });
  });
});
