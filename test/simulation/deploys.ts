/** A stack update, in CloudFormation's order: the spec, then the groups, and last the removal of those that are dropped. */
import { inheritFrom } from '../../functions/admin/spec/inherit.ts';
import { SECOND } from '../../shared/core/clock.ts';
import { resolveSettings } from '../../shared/spec/resolve.ts';
import type { GroupSettings, Settings } from '../../shared/spec/schema/settings.ts';
import { instances, isTearingDown } from './world/actual-state.ts';
import type { World } from './world/world.ts';

const STEP = 10 * SECOND;

/** Returns a function that deploys the previous settings. */
export function deploy(world: World, change: Partial<Settings>): () => void {
  const { clock, account, settings: before } = world;
  world.timeline.note('operator', `deploys ${JSON.stringify(change)}`);
  world.settings = { ...before, ...change };
  const controlPlaneSize = change.controlPlane?.size ?? world.spec.controlPlaneSize;
  const spec = inheritFrom(world.spec, { ...world.spec, ...resolveSettings(world.settings), controlPlaneSize });
  const dropped = world.spec.groups.map(({ name }) => name).filter((name) => !spec.groups.some((g) => g.name === name));

  function cleanUp(): void {
    if (isTearingDown(world)) return;
    if (dropped.some((name) => instances(world, name).length > 0)) return void clock.after(STEP, cleanUp);
    for (const name of dropped) world.cloud.autoScaling.deleteGroup(name);
    world.enterStackStatus('UPDATE_COMPLETE');
  }

  world.enterStackStatus('UPDATE_IN_PROGRESS');
  world.publish(spec);
  clock.after(STEP, () => {
    if (isTearingDown(world)) return;
    for (const group of spec.groups) account.putGroup(group);
    clock.after(STEP, () => {
      if (isTearingDown(world)) return;
      if (dropped.length > 0) world.enterStackStatus('UPDATE_COMPLETE_CLEANUP_IN_PROGRESS');
      for (const name of dropped) world.cloud.autoScaling.emptyGroup(name);
      cleanUp();
    });
  });
  return () => void deploy(world, Object.fromEntries(Object.keys(change).map((key) => [key, before[key]])));
}

export function deployWorkers(world: World, change: GroupSettings, name = 'general'): () => void {
  const { nodeGroups = {} } = world.settings;
  return deploy(world, { nodeGroups: { ...nodeGroups, [name]: { ...nodeGroups[name], ...change } } });
}
