/** The scenarios share one cluster and run in order. */
import { existsSync, readFileSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { labCgroup } from '../../lab/machines/cgroup.ts';
import { contracts } from './scenarios/contracts.ts';
import { backups } from './scenarios/control-plane/backups.ts';
import { loseQuorum } from './scenarios/control-plane/durability.ts';
import { etcdCopies } from './scenarios/control-plane/etcd-copies.ts';
import { creation } from './scenarios/creation.ts';
import { matchCondition } from './scenarios/nodes/admission.ts';
import { draining } from './scenarios/nodes/draining.ts';
import { joins } from './scenarios/nodes/joins.ts';
import { scripts } from './scenarios/nodes/scripts.ts';
import { secretLeaks } from './scenarios/secret-leaks.ts';
import { useDefaultCluster } from './support/default-cluster.ts';

const { lab, tokens } = useDefaultCluster('test-cluster');

describe.concurrent('a new cluster', () => creation(lab));
describe('the real adapters', () => contracts(lab));
describe("Muster's match condition", () => matchCondition(lab));
describe.concurrent('a join', () => joins(lab));
describe('a drain', () => draining(lab));
describe.concurrent('a node script', () => scripts(lab));
describe("the script that reads etcd's volumes", () =>
  etcdCopies(async (script) => lab.onMachine((await lab.status()).etcd[0].name, script)));
describe('backups and muster pause', () => backups(lab));
describe('secrets', () => secretLeaks(lab, tokens));

describe('no acknowledged write is lost when', () => {
  it('two of three control-plane nodes are killed', () => loseQuorum(lab, 2));
  it('all three are killed', () => loseQuorum(lab, 3));
});

describe('at the end', () => {
  it('no function was ever denied a call', async () => {
    expect((await lab.journal()).filter(({ source }) => source === 'iam')).toEqual([]);
  });

  it('lab down deletes the stack, and leaves no process, mount or file', async () => {
    const { code, stderr } = await lab.tryLab('down');

    expect(stderr).toContain('muster-demo DELETE_IN_PROGRESS');
    expect(stderr).not.toMatch(/cordon|evict/);
    expect(code).toBe(0);
    expect(existsSync(labCgroup(lab.layout.name))).toBe(false);
    expect(existsSync(lab.layout.folder)).toBe(false);
    expect(readFileSync('/proc/self/mounts', 'utf8')).not.toContain(lab.layout.folder);
  });
});
