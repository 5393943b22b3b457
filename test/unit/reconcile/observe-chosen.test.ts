import { expect, it } from 'vitest';
import { observeChosen } from '../../../functions/reconcile/observe-chosen.ts';
import { aClusterState, aGroup, aNode, anInstance, NOW, settingsOf } from '../planners/builders.ts';

it('reads the pods of a few hundred workers at most, when a thousand can take a new NoExecute taint', async () => {
  const group = aGroup('general', [], { desired: 1000 });
  const settings = { ...settingsOf('general'), taints: [{ key: 'only', effect: 'NoExecute' }] };
  const members = Array.from({ length: group.desired }, (_, index) => {
    const instance = anInstance(`worker-${index}`, 'general');
    return { id: instance.id, instance, group, settings, node: aNode(instance), notices: [] };
  });
  const cluster = aClusterState([group]);
  const spec = { ...cluster.spec, controlPlaneSize: 0, groups: [settings] };
  const facts = { ...cluster, spec, targets: new Map(), unlistedInstances: [], fingerprints: new Map() };
  const read = [];
  async function podsOn(names) {
    read.push(...names);
    return [];
  }

  await observeChosen({ clock: { now: () => NOW }, kubernetes: () => ({ podsOn }) }, facts, members);

  expect(read.length).toBeGreaterThan(200);
  expect(read.length).toBeLessThan(400);
});
