/** What the scenarios of recoveries and restores share. */
import type { Write } from '../../../../shared/clients/aws/table.ts';
import { restore } from '../../operator.ts';
import type { Simulation } from '../../simulation.ts';
import { inService, recovery } from '../../world/actual-state.ts';
import { aCluster, CONTROL_PLANE, WORKERS } from './cluster.ts';

export async function aRecoveryCluster(shape: Parameters<typeof aCluster>[0] = {}) {
  const simulation = await aCluster({ controlPlanes: 3, workers: 1, ...shape });
  simulation.mayLoseQuorum = true;
  return { simulation, ids: inService(simulation, CONTROL_PLANE) };
}

/** Its machines are the first release's, so a recovery has only survivors and the bucket. */
export function aClusterWithoutVolumes(shape: Parameters<typeof aCluster>[0] = {}) {
  return aRecoveryCluster({ hasEtcdVolumes: false, ...shape });
}

export function writeNote({ cluster: { store } }: Simulation, name: string): void {
  store.manifests.set(`Note ${name}`, { apiVersion: 'v1', kind: 'Note', metadata: { name } });
  store.announce('budgets');
}

export function notesIn({ cluster }: Simulation): string[] {
  return [...cluster.store.manifests.values()].flatMap(({ kind, metadata }) => (kind === 'Note' ? metadata.name : []));
}

export async function writeAndBackUp(simulation: Simulation, name: string) {
  writeNote(simulation, name);
  const before = simulation.bucket.newestFirst()[0];
  await simulation.until('there is a new snapshot', () => simulation.bucket.newestFirst()[0] !== before);
  return simulation.bucket.newestFirst()[0];
}

export const killAll = (simulation: Simulation, ids: readonly string[]) => ids.map((id) => simulation.kill(id));

/** Runs once, after a pass has read the table and before its write to this partition arrives. */
export function beforeWriteTo(simulation: Simulation, partition: string, interject: () => void): void {
  const touches = (each: Write): boolean => ('put' in each ? each.put : each.remove).partition === partition;
  const end = simulation.wire.intercept(({ name, args }) => {
    if (name !== 'table.write' || !(args[0] as Write[]).some(touches)) return undefined;
    end();
    interject();
    return undefined;
  });
}

/** Adds a worker, restores the cluster to before that, and asks for the snapshot that undoes the restore. */
export async function restoreAndUndo(simulation: Simulation): Promise<void> {
  simulation.mayLoseQuorum = true;
  const [before] = simulation.bucket.newestFirst();
  simulation.scale(inService(simulation, WORKERS).length + 1);
  await simulation.settle();
  restore(simulation, before?.snapshot.id);
  await simulation.until('it is restored', () => recovery(simulation)?.restored);
  const [replaced] = simulation.bucket.newestFirst();
  await simulation.settle();
  restore(simulation, replaced?.snapshot.id);
  await simulation.until('that is undone', () => recovery(simulation)?.epoch === 2 && recovery(simulation)?.restored);
}
