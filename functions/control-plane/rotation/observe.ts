import type { Kubernetes } from '../../../shared/clients/kubernetes/types.ts';
import type { Pass } from '../../../shared/controller/lane.ts';
import { observe } from '../../../shared/core/observed.ts';
import { hasSwitched } from '../../../shared/core/rotation-steps.ts';
import { isRotating } from '../../../shared/nodes/rollout/credentials.ts';
import { type ClusterState, observeApi } from '../../../shared/nodes/state/cluster-state.ts';
import { CLUSTER_ID } from '../../../shared/store/table/cluster.ts';
import { workerGenerations } from '../../../shared/store/table/replacements.ts';
import { reports } from '../../../shared/store/table/reports.ts';
import type { Records, RotationFacts } from '../state/world.ts';
import { mayHaveWithdrawnTokens } from './legacy-tokens.ts';
import { dueCredentials } from './schedule.ts';

export async function observeRotation(
  { table }: Pass,
  world: ClusterState & Records,
  kubernetes: Kubernetes,
): Promise<RotationFacts> {
  const { credentials } = world.init ?? {};
  if (!credentials) return {};
  const awaitsWorkers = isRotating(credentials, 'worker');
  const awaitsTokens = awaitsWorkers && hasSwitched(credentials.rotation) && credentials.otherKeyId !== undefined;
  const isDue = !credentials.rotation && dueCredentials(world, credentials).length > 0;
  const [workerGeneration, legacyTokens, laneReports] = await Promise.all([
    awaitsWorkers ? observe('The table', () => workerGenerations.get(table, CLUSTER_ID)) : undefined,
    awaitsTokens || mayHaveWithdrawnTokens(world) ? observeApi(world, () => kubernetes.legacyTokens()) : undefined,
    isDue ? observe('The table', () => reports.list(table)) : undefined,
  ]);
  return { workerGeneration, legacyTokens, reports: laneReports };
}
