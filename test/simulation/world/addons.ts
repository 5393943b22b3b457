/** Add-ons as a deploy publishes them. */
import { publishAddon, unpublishAddon } from '../../../functions/admin/addons/publish.ts';
import { objectKey } from '../../../shared/store/addon-objects.ts';
import { pack } from '../../../shared/store/packed.ts';
import type { Declaration } from '../../../shared/store/table/addons.ts';
import { differences } from '../checks/differences.ts';
import type { Rng } from './rng.ts';
import type { World } from './world.ts';

export function aChart(release, changes = {}, options = {}) {
  const source = { repository: 'https://charts.test', chart: release, version: '1.0.0' };
  return { chart: { release, namespace: 'default', ...source, values: {}, ...changes }, options };
}

export function aManifest(...names) {
  return { objects: names.map((name) => ({ apiVersion: 'v1', kind: 'ConfigMap', metadata: { name } })) };
}

/** What the stack's resources do during an update. Returns its cleanup, which deletes the dropped add-ons. */
export function declareAddons(world: World, addons: Record<string, { options?: object; objects?: object[] }>) {
  const { table } = world.storage;
  const dropped = (world.spec.addons ?? []).filter((name) => !(name in addons));
  world.timeline.note('operator', `deploys the add-ons ${Object.keys(addons).join(', ')}`);
  world.publish({ addons: Object.keys(addons) });
  for (const [Name, { options = {}, ...content }] of Object.entries(addons)) {
    void publishAddon(table, { Name, Terms: JSON.stringify(options), Content: pack(content) });
  }
  return () => {
    for (const Name of dropped) void unpublishAddon(table, { Name });
  };
}

/** For a storm: a few add-ons that are added, dropped and changed, and move objects between them. */
export function deployRandomAddons(world: World, rng: Rng): void {
  const [first, second] = rng.chance(0.5) ? ['one', 'two'] : ['two', 'one'];
  const candidates = {
    web: aChart(rng.pick(['web', 'site']), { version: rng.pick(['1.0.0', '2.0.0']) }),
    team: aManifest(first, ...(rng.chance(0.5) ? ['three'] : [])),
    data: aManifest(second),
  };
  declareAddons(world, Object.fromEntries(Object.entries(candidates).filter(() => rng.chance(0.7))))();
}

/** At rest, the cluster has what is declared and nothing else. */
export function addonProblems({ spec, storage, helm, network }: World): string[] {
  const declared = storage.records<Declaration>('addon-declaration').filter(({ name }) => spec.addons?.includes(name));
  const wanted = declared.flatMap(({ releases, objects }) => [...releases, ...objects]).map(objectKey);
  const inventorySecrets = (network.clusters.at(-1)?.store.secrets.list() ?? []).flatMap(({ labels }) =>
    labels['muster/addon'] ? `${labels['muster/addon']} at ${labels['muster/applied']}` : [],
  );
  return [
    ...differences('add-on part', wanted, [...helm.present.keys()]),
    ...differences(
      'inventory',
      declared.map(({ name, hash }) => `${name} at ${hash}`),
      inventorySecrets,
    ),
    ...storage.records<{ name: string }>('addon-job').map(({ name }) => `the job of ${name} is open`),
  ];
}
