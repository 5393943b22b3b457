/** An upgrade runs hooks and can generate new passwords, so only a change may cause one. */
import { isDeepStrictEqual } from 'node:util';
import type { ChartSpec } from '../../../shared/spec/spec.ts';
import { cluster } from '../world/actual-state.ts';
import type { World } from '../world/world.ts';

export function checkAddons(world: World): void {
  world.wire.onWrite(({ name, args }) => {
    if (name !== 'helm.install') return;
    const chart = args[1] as ChartSpec;
    const secrets = cluster(world)?.store.secrets.list() ?? [];
    const isValid = secrets.every(({ labels }) => labels.name !== chart.release || labels.status === 'deployed');
    const installed = world.helm.present.get(`release ${chart.namespace}/${chart.release}`);
    if (isValid && isDeepStrictEqual(installed, chart)) world.violate(`${chart.release} was upgraded with no change`);
  });
}
