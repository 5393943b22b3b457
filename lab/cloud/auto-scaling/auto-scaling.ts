import type { Cancel } from '../../../shared/core/clock.ts';
import type { Context } from '../context.ts';
import type { Ec2, Instance } from '../ec2/ec2.ts';
import { AwsError, invalid, orThrow } from '../errors.ts';
import type { Events } from '../events.ts';
import { type Listener, Listeners } from '../listeners.ts';
import type { Attachments } from '../load-balancing/attachments.ts';
import type { Network } from '../network/network.ts';
import { type Properties, type Tags, toTags } from '../properties.ts';
import type { Activity } from './activities.ts';
import { Group, type GroupDeps } from './group.ts';
import type { ActionReference } from './hooks.ts';
import { type HookResult, parseGroup, resized, type Sizes } from './settings.ts';
import { detach, enterStandby, exitStandby, membersIn } from './standby.ts';
import { type GroupState, isTerminating, type Process } from './state.ts';
import { WarmPool } from './warm-pool.ts';

export type { Activity, GroupState };

export class AutoScaling {
  readonly #deps: GroupDeps;
  readonly #groups = new Map<string, Group>();
  readonly #changes = new Listeners<string>();

  constructor(context: Context, network: Network, ec2: Ec2, events: Events, attachments: Attachments) {
    this.#deps = { context, network, ec2, events, attachments, onChange: (name) => this.#changes.emit(name) };
    const follow = (instance: Instance): void => {
      for (const { members, warmPool } of this.#groups.values())
        (members.get(instance.id) ?? warmPool)?.follow(instance);
    };
    ec2.onChange(follow);
    ec2.onCheck(follow);
  }

  createGroup(name: string, properties: Properties): void {
    if (this.#groups.has(name)) throw new AwsError('AlreadyExists', `AutoScalingGroup ${name} already exists`);
    const { settings, sizes } = parseGroup(name, properties);
    const group = new Group(this.#deps, name, settings);
    group.configure(settings, sizes);
    this.#groups.set(name, group);
  }

  updateGroup(name: string, properties: Properties): void {
    const { settings, sizes } = parseGroup(name, properties);
    this.#get(name).configure(settings, sizes);
  }

  /** Instances that are protected from scale-in or in Standby stay, as on AWS. */
  emptyGroup(name: string): void {
    this.resize(name, { minSize: 0, maxSize: 0, desired: 0 });
  }

  deleteGroup(name: string): void {
    const group = this.#get(name);
    if (group.members.size > 0) {
      const message = 'You cannot delete an AutoScalingGroup while there are instances still in the group.';
      throw new AwsError('ResourceInUse', message);
    }
    this.#groups.delete(name);
    group.close();
  }

  group(name: string): GroupState | undefined {
    return this.#groups.get(name)?.snapshot();
  }

  groups(): GroupState[] {
    return [...this.#groups.values()].map((group) => group.snapshot());
  }

  /** What IAM needs to know of a group, without the cost of listing its instances. */
  identity(name: string): { arn: string; tags: Tags } | undefined {
    const group = this.#groups.get(name);
    return group && { arn: group.arn, tags: toTags(group.settings.tags) };
  }

  groupNameOf(instanceId: string): string | undefined {
    return this.#groupOf(instanceId)?.name;
  }

  /** Newest first. */
  activities(name: string): Activity[] {
    return this.#get(name).activities.newestFirst();
  }

  /** Calls the listener with the name of each group that changes. */
  onChange(listener: Listener<string>): Cancel {
    return this.#changes.add(listener);
  }

  resize(name: string, sizes: Sizes): void {
    const { minSize, maxSize } = resized(this.#get(name).sizes, sizes);
    const request =
      (sizes.minSize ?? sizes.maxSize) === undefined
        ? 'explicitly set group desired capacity'
        : `update of AutoScalingGroup constraints to min: ${minSize}, max: ${maxSize}`;
    this.#resize(name, sizes, request);
  }

  putPolicy(name: string, policy: string, change: number): void {
    this.#get(name).policies.set(policy, change);
  }

  /** A policy stops at the group's limits. */
  executePolicy(name: string, policy: string): void {
    const { policies, sizes } = this.#get(name);
    const change = orThrow(policies.get(policy), 'ValidationError', `Policy ${policy} not found`);
    const desired = Math.min(Math.max(sizes.desired + change, sizes.minSize), sizes.maxSize);
    this.#resize(name, { desired }, `executed policy ${policy}`);
  }

  /** Adds an instance that enters service with no launch hook, and raises the desired capacity. Returns its id. */
  attachInstance(name: string): string {
    const group = this.#get(name);
    group.resize({ desired: group.sizes.desired + 1 });
    return group.launch({ skipsHooks: true }).id;
  }

  attach(name: string, instanceIds: readonly string[]): void {
    for (const id of instanceIds) {
      const instance = this.#deps.ec2.instance(id);
      if (this.#groupOf(id)) throw invalid(`Instance ${id} is already part of an Auto Scaling group.`);
      if (instance?.state !== 'running') throw invalid(`Instance ${id} is not in the correct state.`);
      this.#get(name).attach(instance);
    }
  }

  attachWarmPool(name: string, size: number): void {
    const group = this.#get(name);
    group.warmPool = new WarmPool(group, size);
    group.changed();
  }

  terminateInstance(instanceId: string, { shrink }: { shrink: boolean }): Activity {
    const group = this.#groupOf(instanceId);
    const member = group?.members.get(instanceId);
    if (!group || !member)
      throw invalid(`Instance Id not found - No managed instance found for instance ID: ${instanceId}`);
    if (isTerminating(member)) {
      throw new AwsError('ScalingActivityInProgress', `Instance ${instanceId} is already being terminated.`);
    }
    if (member.state === 'EnteringStandby' || member.state === 'Detaching') {
      throw new AwsError('ScalingActivityInProgress', `Instance ${instanceId} is ${member.state}.`);
    }
    if (!group.mayTerminate(member)) {
      throw new AwsError('ScalingActivityInProgress', `The activity that launches ${instanceId} is in progress.`);
    }
    const { desired, minSize } = group.sizes;
    if (shrink && desired <= minSize) {
      throw invalid(
        `Currently, desiredSize equals minSize (${minSize}). Terminating instance without replacement will violate ` +
          "group's min size constraint. Either set shouldDecrementDesiredCapacity flag to false or lower group's min size.",
      );
    }
    if (shrink) group.resize({ desired: desired - 1 });
    const skipsHooks = member.state === 'Standby' && group.context.faults.has('no-hook-after-standby');
    const reason = `instance ${instanceId} was taken out of service in response to a user request`;
    return member.terminate(reason, { skipsHooks });
  }

  enterStandby(name: string, instanceIds: readonly string[], options: { shrink: boolean }): Activity[] {
    return enterStandby(this.#get(name), instanceIds, options);
  }

  exitStandby(name: string, instanceIds: readonly string[]): Activity[] {
    return exitStandby(this.#get(name), instanceIds);
  }

  detach(name: string, instanceIds: readonly string[], options: { shrink: boolean }): Activity[] {
    return detach(this.#get(name), instanceIds, options);
  }

  heartbeat(name: string, action: ActionReference): void {
    this.#withHook(name, action).actions.heartbeat(action);
  }

  complete(name: string, action: ActionReference, result: HookResult): void {
    this.#withHook(name, action).actions.complete(action, result);
  }

  protect(name: string, instanceIds: readonly string[], isProtected: boolean): void {
    const group = this.#get(name);
    const members = membersIn(group, instanceIds, ['InService', 'EnteringStandby', 'Standby']);
    for (const member of members) member.isProtected = isProtected;
    group.changed();
  }

  setSuspended(name: string, processes: readonly Process[], isSuspended: boolean): void {
    const group = this.#get(name);
    for (const process of processes) {
      if (isSuspended) group.suspended.add(process);
      else group.suspended.delete(process);
    }
    group.changed();
  }

  #resize(name: string, sizes: Sizes, request: string): void {
    const group = this.#get(name);
    const before = group.sizes.desired;
    group.resize(sizes);
    group.activities.noteResize(request, before, group.sizes.desired);
  }

  #withHook(name: string, { hookName }: ActionReference): Group {
    const group = this.#get(name);
    if (group.settings.hooks.some((hook) => hook.LifecycleHookName === hookName)) return group;
    throw invalid(`No Lifecycle Hook found with name '${hookName}' for group '${name}'`);
  }

  #groupOf(instanceId: string): Group | undefined {
    return [...this.#groups.values()].find((group) => group.members.has(instanceId));
  }

  #get(name: string): Group {
    return orThrow(this.#groups.get(name), 'ValidationError', `AutoScalingGroup name not found - ${name}`);
  }
}
