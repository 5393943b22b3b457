/** Works through a list of objects, and names the one that fails. */
import pLimit from 'p-limit';
import { ifFound } from '../../../shared/clients/kubernetes/call.ts';
import { apiGroupOf } from '../../../shared/store/addon-objects.ts';
import type { InventoryObject } from '../../../shared/store/table/addons.ts';
import { type Api, type ApiResource, objectPath } from './discovery.ts';
import type { Live } from './live-object.ts';

export interface Found {
  readonly resource: ApiResource;
  readonly path: string;
  readonly live: Live;
}

const AT_ONCE = 8;

/** Neighbours of one kind go together. All others keep their order, and nothing begins after a failure. */
export async function forEachObject(
  objects: readonly InventoryObject[],
  use: (object: InventoryObject, index: number) => Promise<void>,
): Promise<void> {
  const limit = pLimit(AT_ONCE);
  const failures: Error[] = [];
  const running: Promise<void>[] = [];
  for (const [index, object] of objects.entries()) {
    const attempt = async (): Promise<void> => {
      if (failures.length > 0) return;
      await use(object, index).catch((cause) => failures.push(new Error(`${object.kind} ${object.name}`, { cause })));
    };
    running.push(limit(attempt));
    if (objects[index + 1]?.kind !== object.kind) await Promise.all(running.splice(0));
  }
  if (failures[0]) throw failures[0];
}

export async function findLiveObject({ rest, discovery }: Api, object: InventoryObject): Promise<Found | undefined> {
  const resource =
    (await discovery.find(object.apiVersion, object.kind)) ??
    (await discovery.inAnyVersion(apiGroupOf(object), object.kind));
  if (!resource) return undefined;
  const path = objectPath(resource, object);
  const live = await ifFound(rest<Live>('GET', path));
  return live && { resource, path, live };
}

export function forEachLiveObject(
  api: Api,
  objects: readonly InventoryObject[],
  use: (object: InventoryObject, found: Found) => Promise<void>,
): Promise<void> {
  return forEachObject(objects, async (object) => {
    const found = await findLiveObject(api, object);
    if (found) await use(object, found);
  });
}
