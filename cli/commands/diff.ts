import { Option } from 'commander';
import type { AddonDiff, Diff, GroupDiff } from '../../shared/api/viewer.ts';
import { ClusterCommand, type CommonOptions } from '../arguments.ts';
import { openCluster } from '../cluster.ts';
import { readLocalSettings, type SettingsSource } from '../local-settings.ts';
import { list, print, section } from '../output.ts';

export const diffCommand = new ClusterCommand('diff')
  .description('show which nodes a deploy would replace, and what add-ons would delete')
  .addOption(new Option('--config <file>', 'the settings').default('cluster.yaml').conflicts('app'))
  .option('--app <command>', 'a CDK app of your own, or the folder that "cdk synth" wrote')
  .addCommonOptions()
  .action(async (options: CommonOptions & SettingsSource) => {
    const settings = readLocalSettings(options, options.cluster);
    const cluster = await openCluster(settings.name);
    const diff = await cluster.diff(settings);
    print(diff, options, renderDiff(diff));
    if (diff.objections.length > 0) process.exitCode = 1;
  });

export function renderDiff({ cluster, objections, groups, addons = [], drift = [] }: Diff): string {
  if (objections.length > 0) return list(`A deploy to ${cluster} would be refused`, objections).join();
  const affected = groups.reduce((sum, { nodes }) => sum + nodes.length, 0);
  const total = groups.reduce((sum, { size }) => sum + size, 0);
  const verdict = affected === 0 ? 'would replace no node' : `would replace or remove ${affected} of ${total} nodes`;
  return [
    ...groups.flatMap(renderGroup),
    ...addons.flatMap(renderAddon),
    ...list('Changed by hand, which a deploy puts right only if it changes the same setting', drift),
    `A deploy to ${cluster} ${verdict}.`,
  ].join('\n\n');
}

function renderGroup({ name, change, settings, size, nodes }: GroupDiff): string[] {
  const changed = settings.length > 0 ? `${settings.join(', ')} changed` : 'outdated already';
  const title = change === 'kept' ? `${name}: ${nodes.length} of ${size} replaced (${changed})` : `${name}: ${change}`;
  if (nodes.length === 0) return change === 'kept' && settings.length === 0 ? [] : [title];
  const rows = nodes.map(({ id, reason }) => [id, reason]);
  return section(title, rows);
}

function renderAddon({ name, change, deleted, keptIfInUse }: AddonDiff): string[] {
  const title = `add-on ${name}: ${change === 'kept' ? 'changed' : change}`;
  const rows = [
    ...deleted.map((object) => [object, 'deleted']),
    ...keptIfInUse.map((object) => [object, 'kept if anything else would go with it, and otherwise deleted']),
  ];
  return rows.length > 0 ? section(title, rows) : [title];
}
