/** What people change that the reconcile lane must follow. */
import type { GroupSpec } from '../../shared/spec/spec.ts';
import { cluster } from './world/actual-state.ts';
import type { World } from './world/world.ts';

/** Returns a function that removes it again. */
export function annotate(world: World, id: string, key: string): () => void {
  function set(isSet: boolean): void {
    const nodes = cluster(world)?.store.nodes;
    const node = nodes?.get(id);
    if (!node) return;
    world.timeline.note('operator', `${isSet ? 'sets' : 'removes'} ${key} on ${id}`);
    const { [key]: _before, ...others } = node.annotations;
    nodes?.put({ ...node, annotations: isSet ? { ...others, [key]: '' } : others });
  }
  set(true);
  return () => set(false);
}

export function deployGroup(world: World, change: Partial<GroupSpec>, name = 'general'): void {
  world.timeline.note('operator', `deploys ${JSON.stringify(change)} to ${name}`);
  world.publish({ groups: world.spec.groups.map((group) => (group.name === name ? { ...group, ...change } : group)) });
}
