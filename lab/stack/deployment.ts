/** Creates, updates and deletes a stack's resources to match a template. */
import { randomBytes } from 'node:crypto';
import { isDeepStrictEqual } from 'node:util';
import { describeError } from '../../shared/core/errors.ts';
import { requireResolved, resolve, type Scope } from './intrinsics.ts';
import type { Operation, Physical, ResourceType, ResourceTypes } from './resource-type.ts';
import { type Definition, dependenciesOf, type Properties, type Template } from './template.ts';
import {
  isLimitOfLab,
  modelOf,
  musterResources,
  NO_OP_TYPE,
  unmodelledProperties,
  withPlaceholders,
} from './unmodelled.ts';

interface DesiredResource {
  readonly logicalId: string;
  readonly definition: Definition;
  readonly dependsOn: readonly string[];
  readonly properties: Properties;
  readonly isMusterOwned: boolean;
}

export interface Resource extends DesiredResource {
  readonly type: ResourceType;
  readonly physical: Physical;
  /** Set until it has settled. Without a rollback, the next update takes it up again. */
  readonly unfinished?: 'CREATE' | 'UPDATE';
}

export interface Deployment {
  readonly stack: Operation['stack'];
  readonly types: ResourceTypes;
  readonly live: Map<string, Resource>;
  /** Replaced resources that are not deleted yet. */
  readonly displaced: Resource[];
  report(resource: Pick<Resource, 'logicalId' | 'definition'>, status: string, reason?: string): void;
  /** Reports something that was accepted without effect. */
  list(unmodelled: string): void;
}

export function scopeOf({ stack, live }: Deployment, template: Template): Scope {
  return { stack, template, physical: (id) => live.get(id)?.physical };
}

export function changedProperties(before: Properties, after: Properties): string[] {
  return Object.keys({ ...before, ...after }).filter((key) => !isDeepStrictEqual(before[key], after[key]));
}

export function isCreated(resource: Resource | undefined): resource is Resource {
  return resource !== undefined && resource.unfinished !== 'CREATE';
}

export function needsReplacement({ type }: Resource, property: string): boolean {
  return !type.update || type.replacedBy?.includes(property) === true;
}

/** Creates and updates in dependency order. Rejects with the first failure, which by default cancels the others. */
export async function converge(deployment: Deployment, template: Template, { cancels = true } = {}): Promise<void> {
  const graph = dependenciesOf(template);
  const own = musterResources(template);
  const cancellation = new AbortController();
  let failure: Error | undefined;
  await inOrder(
    Object.entries(template.Resources),
    ([id], [other]) => graph.get(id)?.includes(other) === true,
    async ([logicalId, definition]) => {
      cancellation.signal.throwIfAborted();
      const isNew = !isCreated(deployment.live.get(logicalId));
      try {
        const properties = resolve(definition.Properties ?? {}, scopeOf(deployment, template)) as Properties;
        const dependsOn = graph.get(logicalId) ?? [];
        const wanted = { logicalId, definition, properties, dependsOn, isMusterOwned: own.has(logicalId) };
        await convergeResource(deployment, wanted, cancellation.signal);
      } catch (error) {
        const cancelled = cancellation.signal.aborted && `Resource ${isNew ? 'creation' : 'update'} cancelled`;
        const status = isNew ? 'CREATE_FAILED' : 'UPDATE_FAILED';
        deployment.report({ logicalId, definition }, status, cancelled || describeError(error));
        failure ??= new Error(`The following resource(s) failed to ${isNew ? 'create' : 'update'}: [${logicalId}].`);
        if (cancels) cancellation.abort();
        throw error;
      }
    },
  );
  if (failure) throw failure;
}

async function convergeResource(deployment: Deployment, wanted: DesiredResource, signal: AbortSignal): Promise<void> {
  const { live, displaced } = deployment;
  const { logicalId, definition, properties } = wanted;
  const current = live.get(logicalId);
  const changed = changedProperties(current?.properties ?? {}, properties);
  if (current && current.definition.Type !== definition.Type)
    throw new Error('Update of resource type is not permitted');
  if (current && !current.unfinished && changed.length === 0)
    return void live.set(logicalId, { ...current, ...wanted });

  const operation = operationOn(deployment, wanted, signal);
  const exists = isCreated(current);
  const kept = exists && !changed.some((key) => needsReplacement(current, key)) ? current : undefined;
  const verb = exists ? 'UPDATE' : 'CREATE';
  deployment.report(wanted, `${verb}_IN_PROGRESS`);
  const { type, physical } = kept
    ? await update(deployment, kept, wanted, operation)
    : await create(deployment, wanted, operation);
  if (current && !kept) displaced.push(current);
  const resource = {
    ...wanted,
    type,
    physical: wanted.isMusterOwned ? physical : withPlaceholders(physical, definition),
  };
  live.set(logicalId, { ...resource, unfinished: verb });
  await type.settle?.(physical, properties, operation, kept?.properties);
  live.set(logicalId, resource);
  deployment.report(wanted, `${verb}_COMPLETE`);
}

type Created = Pick<Resource, 'type' | 'physical'>;

async function create(deployment: Deployment, wanted: DesiredResource, operation: Operation): Promise<Created> {
  const { definition, dependsOn, isMusterOwned } = wanted;
  const type = modelOf(deployment.types, definition);
  try {
    if (type) return { type, physical: await type.create(modelledPart(deployment, type, wanted), operation) };
    deployment.list(definition.Type);
  } catch (error) {
    const lacksProperties = type !== undefined && unmodelledProperties(type, definition).length > 0;
    const lacksResources = dependsOn.some((id) => deployment.live.get(id)?.type === NO_OP_TYPE);
    if (isMusterOwned || !isLimitOfLab(error, lacksProperties || lacksResources)) throw error;
    deployment.list(`${definition.Type} ${wanted.logicalId} (${describeError(error)})`);
  }
  return { type: NO_OP_TYPE, physical: await NO_OP_TYPE.create({}, operation) };
}

async function update(
  deployment: Deployment,
  { type, physical }: Created,
  wanted: DesiredResource,
  op: Operation,
): Promise<Created> {
  if (type === NO_OP_TYPE) return { type, physical };
  try {
    return { type, physical: (await type.update?.(physical, modelledPart(deployment, type, wanted), op)) ?? physical };
  } catch (error) {
    if (wanted.isMusterOwned || !isLimitOfLab(error, false)) throw error;
    deployment.list(`a change of ${wanted.definition.Type} ${wanted.logicalId} (${describeError(error)})`);
    return { type, physical };
  }
}

function modelledPart(
  { list }: Deployment,
  type: ResourceType,
  { definition, properties }: DesiredResource,
): Properties {
  const others = unmodelledProperties(type, definition);
  for (const name of others) list(`${name} of ${definition.Type}`);
  const part = Object.fromEntries(Object.entries(properties).filter(([name]) => !others.includes(name)));
  requireResolved(part);
  return part;
}

/** Deletes each after all that depend on it, and returns those that are deleted or retained. */
export async function deleteResources(
  deployment: Deployment,
  resources: readonly Resource[],
  isRetained: (resource: Resource) => boolean,
): Promise<Resource[]> {
  const done: Resource[] = [];
  await inOrder(
    resources,
    (resource, other) => other.dependsOn.includes(resource.logicalId),
    async (resource) => {
      const { type, physical, properties } = resource;
      try {
        if (!isRetained(resource)) {
          deployment.report(resource, 'DELETE_IN_PROGRESS');
          await type.delete(physical, properties, operationOn(deployment, resource, new AbortController().signal));
        }
      } catch (error) {
        deployment.report(resource, 'DELETE_FAILED', describeError(error));
        throw error;
      }
      deployment.report(resource, isRetained(resource) ? 'DELETE_SKIPPED' : 'DELETE_COMPLETE');
      done.push(resource);
    },
  );
  return done;
}

/** Runs all at once, but each only when those that it waits for have succeeded. */
async function inOrder<T>(
  items: readonly T[],
  waitsFor: (item: T, other: T) => boolean,
  work: (item: T) => Promise<void>,
): Promise<void> {
  const started = new Map<T, Promise<void>>();
  function start(item: T): Promise<void> {
    const running =
      started.get(item) ??
      Promise.all(items.filter((other) => waitsFor(item, other)).map(start)).then(() => work(item));
    started.set(item, running);
    return running;
  }
  await Promise.allSettled(items.map(start));
}

function operationOn({ stack, list }: Deployment, wanted: DesiredResource, signal: AbortSignal): Operation {
  const { logicalId, definition, isMusterOwned } = wanted;
  const newName = (limit = 64): string => {
    const suffix = randomBytes(6).toString('hex').toUpperCase();
    return `${`${stack.name}-${logicalId}`.slice(0, limit - suffix.length - 1).replace(/-$/, '')}-${suffix}`;
  };
  return { stack, logicalId, type: definition.Type, isMusterOwned, newName, list, signal };
}
