/** CloudFormation's stack operations, with their states and rollbacks. */
import { randomUUID } from 'node:crypto';
import { describeError } from '../../shared/core/errors.ts';
import { arn } from '../cloud/account.ts';
import { AwsError, invalid } from '../cloud/errors.ts';
import { type Listener, Listeners } from '../cloud/listeners.ts';
import { converge, type Deployment, deleteResources, type Resource, scopeOf } from './deployment.ts';
import { exportError, outputLookup, outputsOf, type StackOutput } from './outputs.ts';
import type { ResourceTypes } from './resource-type.ts';
import { type Revision, revisionOf, type Submission } from './revision.ts';
import { requireModelled } from './unmodelled.ts';

export interface Stack extends Deployment {
  /** Oldest first. */
  readonly events: StackEvent[];
  status: string;
  /** Absent while a change set for its creation is under review. */
  revision?: Revision;
  /** What a rollback returns to. Absent until a creation has succeeded. */
  stable?: Revision;
  outputs: readonly StackOutput[];
  hasTerminationProtection: boolean;
}

export interface StackEvent {
  readonly at: Date;
  readonly stack: Stack['stack'];
  /** Absent for an event of the stack itself. */
  readonly resource?: { readonly logicalId: string; readonly type: string; readonly physicalId?: string };
  readonly status: string;
  readonly reason?: string;
}

interface StacksOptions {
  readonly types: ResourceTypes;
  /** Reads Parameter Store. */
  parameter(name: string): string | undefined;
  /** Called once for each thing that is accepted without effect. */
  onUnmodelled(what: string): void;
}

export const USER_INITIATED = 'User Initiated';

/** An operation throws at once if it cannot begin. Its promise never rejects: the stack's status is the result. */
export class Stacks {
  readonly #options: StacksOptions;
  readonly #stacks: Stack[] = [];
  readonly #events = new Listeners<StackEvent>();
  readonly #unmodelled = new Set<string>();

  constructor(options: StacksOptions) {
    this.#options = options;
  }

  onEvent(listener: Listener<StackEvent>): void {
    this.#events.add(listener);
  }

  all(): Stack[] {
    return this.#stacks.filter(({ status }) => status !== 'DELETE_COMPLETE');
  }

  /** Only its id finds a stack that has been deleted. */
  find(nameOrId: string): Stack | undefined {
    return (
      this.all().find(({ stack }) => stack.name === nameOrId) ?? this.#stacks.find(({ stack }) => stack.id === nameOrId)
    );
  }

  /** A stack with no resources yet, and the revision that is to create them. */
  open(name: string, submission: Submission): { stack: Stack; revision: Revision } {
    if (this.find(name)) throw new AwsError('AlreadyExistsException', `Stack [${name}] already exists`);
    const stack: Stack = {
      stack: { name, id: arn('cloudformation', `stack/${name}/${randomUUID()}`) },
      types: this.#options.types,
      live: new Map(),
      displaced: [],
      events: [],
      outputs: [],
      status: '',
      hasTerminationProtection: false,
      report: ({ logicalId, definition }, status, reason) => {
        const resource = { logicalId, type: definition.Type, physicalId: stack.live.get(logicalId)?.physical.id };
        this.#record(stack, { resource, status, reason });
      },
      list: (what) => {
        if (!this.#unmodelled.has(what)) this.#options.onUnmodelled(what);
        this.#unmodelled.add(what);
      },
    };
    const revision = this.revise(stack, submission);
    this.#stacks.push(stack);
    this.#enter(stack, 'REVIEW_IN_PROGRESS', USER_INITIATED);
    return { stack, revision };
  }

  revise(stack: Stack, submission: Submission): Revision {
    const { parameter, types } = this.#options;
    const revision = revisionOf(stack.stack, submission, { ...outputLookup(this.all()), parameter });
    requireModelled(revision.template, types);
    return revision;
  }

  execute(stack: Stack, revision: Revision, { disableRollback = false } = {}): Promise<void> {
    if (stack.status !== 'REVIEW_IN_PROGRESS') requireUpdatable(stack);
    if (isPaused(stack) && !disableRollback) {
      throw invalid(
        `This stack is currently in a non-terminal [${stack.status}] state. To update the stack from this state, please use the disable-rollback parameter with update-stack API. To rollback to the last known good state, use the rollback-stack API`,
      );
    }
    return this.#deploy(stack, revision, disableRollback);
  }

  /** After a failure that was not rolled back, or whose rollback failed. */
  rollBack(stack: Stack, { retainExceptOnCreate = false } = {}): Promise<void> {
    if (!isPaused(stack) && stack.status !== 'UPDATE_ROLLBACK_FAILED')
      throw invalid(`Stack ${stack.stack.name} is in ${stack.status} state and can not be rolled back.`);
    return this.#rollBack(stack, USER_INITIATED, retainExceptOnCreate);
  }

  destroy(stack: Stack): Promise<void> {
    if (stack.status.startsWith('DELETE_') && stack.status !== 'DELETE_FAILED') return Promise.resolve();
    if (stack.status.endsWith('_IN_PROGRESS') && stack.status !== 'REVIEW_IN_PROGRESS')
      throw invalid(`Stack [${stack.stack.name}] cannot be deleted while in status ${stack.status}`);
    return this.#destroy(stack);
  }

  async #deploy(stack: Stack, revision: Revision, disableRollback: boolean): Promise<void> {
    const verb = stack.revision ? 'UPDATE' : 'CREATE';
    stack.revision = revision;
    this.#enter(stack, `${verb}_IN_PROGRESS`, USER_INITIATED);
    try {
      await converge(stack, revision.template, { cancels: !disableRollback });
      const outputs = outputsOf(scopeOf(stack, revision.template));
      const conflict = exportError(stack, outputs, this.all());
      if (conflict) throw new Error(conflict);
      stack.outputs = outputs;
    } catch (error) {
      const reason = describeError(error);
      return disableRollback ? this.#enter(stack, `${verb}_FAILED`, reason) : this.#rollBack(stack, reason);
    }
    stack.stable = revision;
    if (verb === 'UPDATE') {
      this.#enter(stack, 'UPDATE_COMPLETE_CLEANUP_IN_PROGRESS');
      await remove(stack, [...stack.displaced.splice(0), ...surplus(stack)], 'update');
    }
    this.#enter(stack, `${verb}_COMPLETE`);
  }

  async #rollBack(stack: Stack, reason: string, retainExceptOnCreate = false): Promise<void> {
    const { stable, live, displaced } = stack;
    const cause = retainExceptOnCreate ? 'rollback-of-all' : 'rollback';
    if (!stable) {
      this.#enter(stack, 'ROLLBACK_IN_PROGRESS', reason);
      const isGone = await remove(stack, [...live.values(), ...displaced.splice(0)], cause);
      return this.#enter(stack, isGone ? 'ROLLBACK_COMPLETE' : 'ROLLBACK_FAILED');
    }
    const isContinued = stack.status === 'UPDATE_ROLLBACK_FAILED';
    stack.revision = stable;
    this.#enter(stack, 'UPDATE_ROLLBACK_IN_PROGRESS', reason);
    // Each original changes places with what replaced it, the oldest last.
    for (const original of isContinued ? [] : displaced.splice(0).reverse()) {
      displaced.push(live.get(original.logicalId) ?? original);
      live.set(original.logicalId, original);
    }
    try {
      await converge(stack, stable.template);
    } catch (error) {
      return this.#enter(stack, 'UPDATE_ROLLBACK_FAILED', describeError(error));
    }
    this.#enter(stack, 'UPDATE_ROLLBACK_COMPLETE_CLEANUP_IN_PROGRESS');
    await remove(stack, [...displaced.splice(0), ...surplus(stack)], cause);
    this.#enter(stack, 'UPDATE_ROLLBACK_COMPLETE');
  }

  async #destroy(stack: Stack): Promise<void> {
    const conflict = exportError(stack, [], this.all());
    if (conflict) return this.#enter(stack, stack.status, `Delete canceled. ${conflict}`);
    this.#enter(stack, 'DELETE_IN_PROGRESS', USER_INITIATED);
    if (await remove(stack, [...stack.live.values(), ...stack.displaced.splice(0)], 'deletion'))
      return this.#enter(stack, 'DELETE_COMPLETE');
    const failed = stack.events.findLast(({ status }) => status === 'DELETE_FAILED')?.resource?.logicalId;
    this.#enter(stack, 'DELETE_FAILED', `The following resource(s) failed to delete: [${failed}].`);
  }

  #enter(stack: Stack, status: string, reason?: string): void {
    stack.status = status;
    this.#record(stack, { status, reason });
  }

  #record(stack: Stack, details: Omit<StackEvent, 'at' | 'stack'>): void {
    // `cdk` sorts events by their time.
    const at = new Date(Math.max(Date.now(), (stack.events.at(-1)?.at.getTime() ?? 0) + 1));
    const event = { ...details, at, stack: stack.stack };
    stack.events.push(event);
    this.#events.emit(event);
  }
}

export function requireUpdatable(stack: Stack): void {
  if (isPaused(stack) || /^(CREATE|UPDATE).*_COMPLETE$/.test(stack.status)) return;
  throw invalid(`Stack:${stack.stack.id} is in ${stack.status} state and can not be updated.`);
}

/** It failed with rollback disabled. */
function isPaused({ status }: Stack): boolean {
  return status === 'CREATE_FAILED' || status === 'UPDATE_FAILED';
}

function surplus({ live, revision }: Stack): Resource[] {
  return [...live.values()].filter(({ logicalId }) => !revision?.template.Resources[logicalId]);
}

/** `rollback-of-all` deletes even what is to be retained. */
type RemovalCause = 'update' | 'deletion' | 'rollback' | 'rollback-of-all';

/** Returns whether all are gone. */
async function remove(stack: Stack, resources: Resource[], cause: RemovalCause): Promise<boolean> {
  const done = await deleteResources(stack, resources, (resource) => isRetained(stack, resource, cause));
  for (const resource of done) {
    if (stack.live.get(resource.logicalId) === resource) stack.live.delete(resource.logicalId);
  }
  return done.length === resources.length;
}

function isRetained({ live }: Stack, resource: Resource, cause: RemovalCause): boolean {
  const { DeletionPolicy, UpdateReplacePolicy } = resource.definition;
  if (cause === 'rollback-of-all') return false;
  if (cause === 'rollback') return DeletionPolicy === 'Retain';
  if (live.get(resource.logicalId) !== resource) return UpdateReplacePolicy === 'Retain';
  return DeletionPolicy === 'Retain' || DeletionPolicy === 'RetainExceptOnCreate';
}
