/** What this lane cannot read back from the world. It is all in one partition, so that one call reads it. */

import { act, type Plan } from '../../../shared/controller/plan.ts';
import type { Memory } from '../../../shared/store/table/control-plane.ts';
import { idOf } from '../../../shared/store/table/control-plane.ts';

export type MemoryAction = { readonly subject: string } & (
  | { readonly kind: 'remember'; readonly memory: Memory }
  | { readonly kind: 'forget'; readonly memory: Memory }
);

export function recall<About extends Memory['about']>(
  world: { readonly memories: readonly Memory[] },
  about: About,
  instanceId?: string,
): Extract<Memory, { about: About }> | undefined {
  const id = instanceId === undefined ? about : `${instanceId} ${about}`;
  return world.memories.find((memory): memory is Extract<Memory, { about: About }> => idOf(memory) === id);
}

export function remember(memory: Memory): Plan<MemoryAction> {
  return act({ kind: 'remember', subject: idOf(memory), memory });
}

export function forget(memory: Memory): Plan<MemoryAction> {
  return act({ kind: 'forget', subject: idOf(memory), memory });
}
