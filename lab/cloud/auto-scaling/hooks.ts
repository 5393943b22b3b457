import { type Cancel, HOUR, SECOND } from '../../../shared/core/clock.ts';
import type { Context } from '../context.ts';
import { invalid } from '../errors.ts';
import type { Events } from '../events.ts';
import { type Hook, type HookResult, LAUNCHING } from './settings.ts';

export interface ActionReference {
  readonly hookName: string;
  readonly instanceId?: string;
  readonly token?: string;
}

interface Action {
  readonly hook: Hook;
  readonly instanceId: string;
  readonly token: string;
  readonly deadline: number;
  readonly proceed: (result: HookResult) => void;
  cancelTimeout?: Cancel;
}

export function globalTimeoutSeconds(hook: Hook): number {
  return Math.min((48 * HOUR) / SECOND, 100 * hook.HeartbeatTimeout);
}

/** The lifecycle actions that one group's instances are waiting on. */
export class LifecycleActions {
  readonly #context: Context;
  readonly #events: Events;
  readonly #group: { readonly name: string; readonly arn: string };
  readonly #waiting = new Map<string, Action[]>();

  constructor(context: Context, events: Events, group: { name: string; arn: string }) {
    this.#context = context;
    this.#events = events;
    this.#group = group;
  }

  /** Proceeds when every hook has continued, or as soon as one abandons. */
  begin(
    instanceId: string,
    hooks: readonly Hook[],
    proceed: (result: HookResult) => void,
    destination = 'AutoScalingGroup',
  ): void {
    const { clock, ids } = this.#context;
    const actions = hooks.map((hook) => {
      const deadline = clock.now() + globalTimeoutSeconds(hook) * SECOND;
      return { hook, instanceId, token: ids.uuid(), deadline, proceed };
    });
    this.#waiting.set(instanceId, actions);
    for (const action of actions) {
      this.#restartTimeout(action);
      this.#publishEvent(action, destination);
    }
  }

  heartbeat(reference: ActionReference): void {
    this.#restartTimeout(this.#find(reference));
  }

  complete(reference: ActionReference, result: HookResult): void {
    this.#finish(this.#find(reference), result);
  }

  cancel(instanceId: string): void {
    for (const action of this.#waiting.get(instanceId) ?? []) action.cancelTimeout?.();
    this.#waiting.delete(instanceId);
  }

  /** Deleting a hook abandons the launches that wait on it, and lets the terminations go on. */
  keepOnly(hooks: readonly Hook[]): void {
    for (const action of [...this.#waiting.values()].flat()) {
      if (hooks.some((hook) => hook.LifecycleHookName === action.hook.LifecycleHookName)) continue;
      this.#finish(action, action.hook.LifecycleTransition === LAUNCHING ? 'ABANDON' : 'CONTINUE');
    }
  }

  #find({ hookName, instanceId, token }: ActionReference): Action {
    if (!instanceId && !token) throw invalid('Either an instance ID or a lifecycle action token is required');
    const candidates = instanceId ? (this.#waiting.get(instanceId) ?? []) : [...this.#waiting.values()].flat();
    const action = candidates.find((one) => one.hook.LifecycleHookName === hookName && (!token || one.token === token));
    if (action) return action;
    throw invalid(`No active Lifecycle Action found with ${token ? `token ${token}` : `instance ID ${instanceId}`}`);
  }

  #restartTimeout(action: Action): void {
    const { clock } = this.#context;
    const delay = Math.min(action.hook.HeartbeatTimeout * SECOND, action.deadline - clock.now());
    action.cancelTimeout?.();
    action.cancelTimeout = clock.after(delay, () => this.#finish(action, action.hook.DefaultResult));
  }

  #finish(action: Action, result: HookResult): void {
    const waiting = this.#waiting.get(action.instanceId) ?? [];
    if (!waiting.includes(action)) return;
    action.cancelTimeout?.();
    const others = waiting.filter((other) => other !== action);
    this.#waiting.set(action.instanceId, others);
    if (result === 'CONTINUE' && others.length > 0) return;
    this.cancel(action.instanceId);
    action.proceed(result);
  }

  #publishEvent({ hook, instanceId, token }: Action, destination: string): void {
    const isLaunch = hook.LifecycleTransition === LAUNCHING;
    this.#events.publish({
      source: 'aws.autoscaling',
      detailType: `EC2 Instance-${isLaunch ? 'launch' : 'terminate'} Lifecycle Action`,
      resources: [this.#group.arn],
      detail: {
        LifecycleActionToken: token,
        AutoScalingGroupName: this.#group.name,
        LifecycleHookName: hook.LifecycleHookName,
        EC2InstanceId: instanceId,
        LifecycleTransition: hook.LifecycleTransition,
        ...(hook.NotificationMetadata && { NotificationMetadata: hook.NotificationMetadata }),
        Origin: isLaunch ? 'EC2' : 'AutoScalingGroup',
        Destination: isLaunch ? destination : 'EC2',
      },
    });
  }
}
