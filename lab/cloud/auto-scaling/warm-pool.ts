import type { Instance } from '../ec2/ec2.ts';
import type { ParentGroup } from './member.ts';
import { LAUNCHING } from './settings.ts';
import type { GroupInstance } from './state.ts';

/** Stopped instances that a group launches ahead, and does not list. Each waits at the launch hooks on its way in. */
export class WarmPool {
  readonly size: number;
  readonly instances = new Map<string, GroupInstance>();
  readonly #group: ParentGroup;

  constructor(group: ParentGroup, size: number) {
    this.size = size;
    this.#group = group;
  }

  fill(launch: () => Instance): void {
    while (this.instances.size < this.size) this.#enter(launch(), 'Warmed:Pending');
  }

  follow(instance: Instance): void {
    const { actions, ec2, settings } = this.#group;
    const state = this.instances.get(instance.id)?.state;
    if (state === 'Warmed:Pending:Proceed' && instance.state === 'stopped') this.#enter(instance, 'Warmed:Stopped');
    if (state !== 'Warmed:Pending' || instance.state !== 'running') return;
    this.#enter(instance, 'Warmed:Pending:Wait');
    const hooks = settings.hooks.filter((hook) => hook.LifecycleTransition === LAUNCHING);
    actions.begin(
      instance.id,
      hooks,
      (result) => {
        if (result === 'CONTINUE') {
          this.#enter(instance, 'Warmed:Pending:Proceed');
          return ec2.stop(instance.id);
        }
        this.instances.delete(instance.id);
        ec2.terminate(instance.id);
        this.#group.changed();
      },
      'WarmPool',
    );
  }

  /** Starts one for the group, if any is ready. */
  take(): Instance | undefined {
    const ready = [...this.instances.values()].find(({ state }) => state === 'Warmed:Stopped');
    if (!ready) return undefined;
    this.#group.ec2.start(ready.id);
    this.instances.delete(ready.id);
    return this.#group.ec2.instance(ready.id);
  }

  #enter({ id, zone, type, template }: Instance, state: GroupInstance['state']): void {
    this.instances.set(id, { id, zone, type, template, state, health: 'Healthy', isProtected: false });
  }
}
