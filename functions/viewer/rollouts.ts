/** Outdated nodes, and the groups' images. */

import type { Group } from '../../shared/clients/auto-scaling.ts';
import { indexBy, isNodeOf, isTerminating } from '../../shared/fleet/fleet.ts';
import { DEFAULTS_LABEL } from '../../shared/names.ts';
import { isUnknown, knownOrNone } from '../../shared/observed.ts';
import { timestamp } from '../../shared/presentation.ts';
import { launchedSince } from '../../shared/rollout/observe.ts';
import { type Candidate, whyOutdated } from '../../shared/rollout/outdated.ts';
import { type Rollout, rolloutOf } from '../../shared/rollout/stage.ts';
import { NODE_DEFAULTS } from '../../shared/spec/defaults.ts';
import type { ImageStatus, RolloutStatus } from '../../shared/status.ts';
import type { ClusterView } from './observe.ts';

export function candidatesIn({
  groups,
  nodes,
  machines,
}: Pick<ClusterView, 'groups' | 'nodes' | 'machines'>): Candidate[] {
  const nodeNamed = new Map(knownOrNone(nodes).map((node) => [node.name, node]));
  const machineOf = indexBy(machines, ({ id }) => id);
  return groups
    .flatMap(({ instances }) => instances)
    .map((instance) => {
      const named = nodeNamed.get(instance.id);
      return {
        instance,
        node: named && isNodeOf(named, instance) ? named : undefined,
        machine: machineOf(instance.id),
      };
    });
}

/** Those that are not done. */
export function rolloutsIn(view: ClusterView): Rollout[] {
  const candidates = candidatesIn(view);
  const world = { ...view, failures: launchedSince(view.publishedAt, view.failures) };
  return view.spec.groups.map(({ name }) => rolloutOf(world, name, candidates)).filter(({ stage }) => stage !== 'done');
}

export function rolloutStatus({ group, stage, detail, outdated, current }: Rollout): RolloutStatus {
  return { group, stage, outdated: outdated.size, current, detail };
}

export function imageStatus({ images }: ClusterView, { imageId }: Group): ImageStatus | undefined {
  const createdAt = knownOrNone(images).find(({ id }) => id === imageId)?.createdAt;
  return imageId === undefined ? undefined : { id: imageId, createdAt: createdAt ? timestamp(createdAt) : undefined };
}

export function missingImages({ groups, images }: ClusterView): string[] {
  if (isUnknown(images)) return [`the images' ages are not known: ${images.unknown}`];
  return groups
    .filter(({ imageId }) => imageId !== undefined && !images.some(({ id }) => id === imageId))
    .map(({ name, imageId }) => `EC2 does not list ${imageId}, so group ${name} may not launch: set another image`);
}

/** Muster replaces no node for a default of its own. One that is outdated gets the new ones anyway. */
export function olderDefaults(view: ClusterView): string[] {
  const behind = candidatesIn(view).filter((each) => {
    const isOlder = each.node && Number(each.node.labels[DEFAULTS_LABEL] ?? 1) < NODE_DEFAULTS;
    return isOlder && !isTerminating(each.instance) && !whyOutdated(view, each);
  });
  return [...Map.groupBy(behind, ({ instance }) => instance.group)].map(([group, { length }]) => {
    const nodes = length === 1 ? `1 node of group ${group} lacks` : `${length} nodes of group ${group} lack`;
    return `${nodes} this release's defaults, which the changelog lists: "muster roll ${group}" brings them level`;
  });
}
