/** A world with its checks, and all that an operator or a test can do to it. */
import { inheritFrom } from '../../functions/admin/spec/inherit.ts';
import { MINUTE, SECOND } from '../../shared/core/clock.ts';
import { formatDuration } from '../../shared/core/duration.ts';
import { startChecks } from './checks/all.ts';
import { unsettled } from './checks/settled.ts';
import type { Cluster } from './etcd/etcd-contents.ts';
import type { StoredNode } from './kubernetes/store.ts';
import { cluster, instances, stateOf } from './world/actual-state.ts';
import { flushPromises } from './world/clock.ts';
import type { Alterations } from './world/lambda/lanes.ts';
import { invokeLane } from './world/lambda/lanes.ts';
import { World, type WorldOptions } from './world/world.ts';

export class Violation extends Error {}

export interface SimulationOptions extends WorldOptions {
  readonly alter?: Alterations;
  /** The checks read the whole cluster after every step, which is too slow for thousands of nodes. */
  readonly skipsChecks?: boolean;
}

export class Simulation extends World {
  readonly #checks: readonly (() => void)[];

  constructor({ alter = {}, skipsChecks, ...options }: SimulationOptions = {}) {
    super(options, (world, process, invocation) => invokeLane(world, process, invocation, alter));
    this.#checks = skipsChecks ? [] : startChecks(this);
  }

  get cluster(): Cluster {
    const made = cluster(this);
    if (!made) throw new Error('the cluster is not initialised');
    return made;
  }

  /** Creates the groups, as the stack does last. */
  create(workers: number): this {
    for (const group of this.spec.groups) this.account.putGroup(group);
    this.scale(workers);
    return this;
  }

  scale(desired: number, group = 'general'): void {
    this.timeline.note('operator', `sets ${group} to ${desired}`);
    this.cloud.autoScaling.resize(group, { desired });
  }

  /** Through Auto Scaling, so with a hook. A launch is cancelled too, as it is for one who abandons its hook. */
  terminate(id: string, { shrink = false } = {}): void {
    // Auto Scaling would refuse.
    if (['EnteringStandby', 'Detaching'].includes(stateOf(this, id) ?? '')) return;
    this.timeline.note('operator', `terminates ${id}${shrink ? ' and shrinks its group' : ''}`);
    const { faults, autoScaling } = this.cloud;
    const wasAllowed = faults.has('cancel-launches');
    if (!wasAllowed) faults.add({ kind: 'cancel-launches' });
    autoScaling.terminateInstance(id, { shrink });
    if (!wasAllowed) faults.clear('cancel-launches');
  }

  /** Through EC2, so with no warning. */
  kill(id: string): void {
    this.timeline.note('operator', `kills ${id}`);
    this.cloud.ec2.terminate(id);
  }

  /** A Node that has an instance's name, but does not belong to it. */
  addForeignNode(name: string): StoredNode {
    const { store } = this.cluster;
    const blank = { labels: {}, annotations: {}, version: '', isReady: false, condition: '', isCordoned: false };
    const node = { ...blank, name, uid: store.newUid(), providerId: 'metal://rack-7' };
    this.timeline.note('operator', `registers a foreign Node named ${name}`);
    store.nodes.put(node);
    return store.nodes.get(name) as StoredNode;
  }

  resizeControlPlane(controlPlaneSize: number): void {
    this.timeline.note('operator', `deploys a control plane of ${controlPlaneSize}`);
    this.enterStackStatus('UPDATE_IN_PROGRESS');
    this.publish(inheritFrom(this.spec, { ...this.spec, controlPlaneSize }));
    this.clock.after(20 * SECOND, () => {
      if (this.stackStatus === 'UPDATE_IN_PROGRESS') this.enterStackStatus('UPDATE_COMPLETE');
    });
  }

  /** Empties the groups and waits for their instances, as CloudFormation does. */
  async tearDown(status = 'DELETE_IN_PROGRESS', limit = 5 * MINUTE): Promise<void> {
    this.enterStackStatus(status);
    for (const { name } of this.cloud.autoScaling.groups()) this.cloud.autoScaling.emptyGroup(name);
    await this.until('the groups are empty', () => instances(this).length === 0, limit);
  }

  /** Throws at the first violation. */
  async runFor(duration: number, isDone?: () => unknown): Promise<boolean> {
    const end = this.clock.now() + duration;
    await flushPromises();
    while (!isDone?.()) {
      const idleSteps = this.wire.idleSteps();
      if (!(await this.clock.step(end))) return false;
      if (this.wire.idleSteps() === idleSteps) for (const check of this.#checks) check();
      if (this.violations.length > 0) throw new Violation(this.violations.join('; '));
    }
    return true;
  }

  /** Checks after every step, so that a test can act at an exact moment. */
  async until(what: string, isDone: () => unknown, limit = 30 * MINUTE): Promise<void> {
    if (!(await this.runFor(limit, isDone))) this.#fail(`waited ${formatDuration(limit)} in vain until ${what}`);
  }

  async settle(limit = 30 * MINUTE): Promise<this> {
    const end = this.clock.now() + limit;
    do await this.runFor(2 * SECOND);
    while (unsettled(this).length > 0 && this.clock.now() < end);
    const problems = unsettled(this);
    if (problems.length > 0) this.#fail(`not settled after ${formatDuration(limit)}: ${problems.join('; ')}`);
    if (this.stackStatus === 'CREATE_IN_PROGRESS') this.enterStackStatus('CREATE_COMPLETE');
    return this;
  }

  #fail(text: string): never {
    this.violate(text);
    throw new Violation(text);
  }
}
