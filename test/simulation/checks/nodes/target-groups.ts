/** A worker that is replaced voluntarily stays in its `targetGroups` until a successor is healthy there. */

import { groupNamed } from '../../../../shared/spec/spec.ts';
import type { Replacement } from '../../../../shared/store/table/replacements.ts';
import { cluster, inService, stateOf } from '../../world/actual-state.ts';
import type { World } from '../../world/world.ts';

export function checkTargets(world: World): void {
  const { cloud, storage } = world;
  const wasHealthy = new Set<string>();
  const healthyIn = (arn: string): string[] =>
    (cloud.loadBalancing.findTargetGroup(arn)?.statuses() ?? []).flatMap(({ instanceId = '', state }) =>
      state === 'healthy' ? instanceId : [],
    );
  const replacementOf = (id: string): Replacement | undefined =>
    storage.records<Replacement>('replacement').find(({ instanceId }) => instanceId === id);

  cloud.loadBalancing.onChange(() => {
    for (const { targetGroups = [] } of world.spec.groups)
      for (const arn of targetGroups) for (const id of healthyIn(arn)) wasHealthy.add(`${arn} ${id}`);
  });

  world.wire.onWrite(({ name, args }) => {
    if (name !== 'table.write') return;
    for (const { put } of args[0] as { put?: { partition: string; id: string } }[]) {
      if (put?.partition !== 'condemnation' || stateOf(world, put.id) !== 'Standby') continue;
      if (storage.records<Replacement>('condemnation').some(({ instanceId }) => instanceId === put.id)) continue;
      const { urgency, group = '', at = 0 } = replacementOf(put.id) ?? {};
      const { targetGroups = [], forceReplacement } = groupNamed(world.spec, group) ?? {};
      if (urgency !== 'voluntary' || forceReplacement) continue;
      const successors = inService(world, group).filter(
        (id) => (cluster(world)?.store.nodes.get(id)?.createdAt ?? 0) > at,
      );
      const isEarly = (arn: string): boolean =>
        healthyIn(arn).includes(put.id) && !successors.some((id) => wasHealthy.has(`${arn} ${id}`));
      // Where the group is over its size without it, the node needs no successor.
      const isNeeded =
        inService(world, group).length - successors.length < (cloud.autoScaling.group(group)?.desired ?? 0);
      if (isNeeded && successors.length > 0 && targetGroups.some(isEarly))
        world.violate(`${put.id} was drained before its successor was a healthy target`);
    }
  });
}
