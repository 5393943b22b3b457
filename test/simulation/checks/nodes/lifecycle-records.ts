/** Each instance joins once and terminates once: a lifecycle record that has an outcome is never reopened. */
import type { World } from '../../world/world.ts';

export function checkRecords(world: World): void {
  const closed = new Set<string>();
  world.storage.onPut = ({ partition, id }) => {
    // A restore can undo a join.
    if (partition === 'init') closed.clear();
    const [kind, rest] = partition.split('#');
    if (kind === 'outcome') closed.add(`${rest} of ${id}`);
    else if (closed.has(`${kind} of ${id}`)) world.violate(`the ${kind} of ${id} was taken up again after its end`);
  };
}
