import { MINUTE } from '../../../../shared/core/clock.ts';
import { pendingAddons } from '../../../../shared/store/addon-objects.ts';
import { readDeclaredAddons } from '../../../../shared/store/table/addons.ts';
import * as operator from '../../operator.ts';
import { recovery } from '../../world/actual-state.ts';
import { declareAddons } from '../../world/addons.ts';
import { aCluster, recordCalls } from './cluster.ts';

export const present = ({ helm }) => [...helm.present.keys()].map((key) => key.replace(/.*\//, ''));

export async function deploy(simulation, addons, time = MINUTE) {
  simulation.enterStackStatus('UPDATE_IN_PROGRESS');
  declareAddons(simulation, addons)();
  simulation.enterStackStatus('UPDATE_COMPLETE');
  await simulation.runFor(time);
}

export async function pending({ spec, storage }) {
  return pendingAddons(spec, storage.records('addon'), undefined, await readDeclaredAddons(storage.table));
}

export async function aClusterWith(addons) {
  const simulation = await aCluster();
  await deploy(simulation, addons);
  return simulation;
}

export const changes = (simulation) =>
  ['helm.install', 'helm.rollBack', 'objects.apply'].map((name) => recordCalls(simulation, name));

export async function aSnapshot(simulation) {
  const at = simulation.clock.now();
  const newest = () => simulation.bucket.newestFirst()[0].snapshot;
  await simulation.until('there is a snapshot', () => newest().takenAt > at, 20 * MINUTE);
  return newest().id;
}

export async function restore(simulation, id) {
  simulation.mayLoseQuorum = true;
  operator.restore(simulation, id);
  await simulation.until('it is restored', () => recovery(simulation)?.restored, 20 * MINUTE);
  await simulation.runFor(2 * MINUTE);
}
