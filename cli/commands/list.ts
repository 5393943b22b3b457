import { Command } from 'commander';
import { OUTPUT_FORMAT } from '../../shared/api/viewer.ts';
import { type CommonOptions, jsonOption } from '../arguments.ts';
import { type ClusterSummary, currentRegion, listClusters } from '../cluster.ts';
import { print, table } from '../output.ts';

export const listCommand = new Command('list')
  .description("list the clusters of the account's region, with their instances in service")
  .addOption(jsonOption())
  .action(async (options: CommonOptions) => {
    const clusters = await listClusters();
    const region = await currentRegion();
    print({ format: OUTPUT_FORMAT, region, clusters }, options, renderClusters(clusters, region));
  });

function renderClusters(clusters: readonly ClusterSummary[], region: string): string {
  if (clusters.length === 0) return `There is no Muster cluster in this account in ${region}.`;
  return table([
    ['CLUSTER', 'CONTROL PLANE', 'WORKERS', 'NODE GROUPS'],
    ...clusters.map(({ name, controlPlaneNodes, workers, nodeGroups }) => [
      name,
      controlPlaneNodes,
      workers,
      nodeGroups.join(', '),
    ]),
  ]);
}
