/** Add-ons as a deploy publishes them. */
import { publishAddon, unpublishAddon } from '../../../shared/controller/addons/publish.ts';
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

type Addons = Record<string, { options?: object; objects?: object[]; dependsOn?: string[] }>;

/** What the stack's resources do during an update. Returns its cleanup, which deletes the dropped add-ons. */
export function declareAddons(world: World, addons: Addons) {
  const before = world.spec.addons ?? [];
  world.timeline.note('operator', `deploys the add-ons ${Object.keys(addons).join(', ')}`);
  world.publish({ addons: Object.keys(addons) });
  return publishAll(world, addons, before);
}

/** The same for another stack. With no add-ons, it is that stack's deletion. */
export function declareInStack(world: World, stackName: string, addons: Addons) {
  const declared = world.storage.records<Declaration>('addon-declaration');
  const before = declared.flatMap(({ name, stack }) => (stack === stackName ? name : []));
  world.timeline.note('operator', `deploys ${stackName} with the add-ons ${Object.keys(addons).join(', ')}`);
  return publishAll(world, addons, before, stackName);
}

function publishAll({ storage, clock }: World, addons: Addons, before: readonly string[], stackName?: string) {
  const publisher = { table: storage.table, clock, stackName };
  const propertiesOf = (Name: string, { options = {}, dependsOn, ...content }) => ({
    Name,
    Terms: JSON.stringify(options),
    Content: pack(content),
    DependsOn: dependsOn,
  });
  const published = (async () => {
    for (const [name, addon] of Object.entries(addons)) await publishAddon(publisher, propertiesOf(name, addon));
  })();
  return () =>
    void published.then(async () => {
      for (const { name, isRetained } of storage.records<Declaration>('addon-declaration')) {
        if (!before.includes(name) || name in addons) continue;
        await unpublishAddon(publisher, propertiesOf(name, { options: { isRetained } }));
      }
    });
}

/** For a storm: a few add-ons that are added, dropped and changed, and move objects between them. */
export function deployRandomAddons(world: World, rng: Rng): void {
  const [first, second] = rng.chance(0.5) ? ['one', 'two'] : ['two', 'one'];
  const candidates = {
    web: aChart(rng.pick(['web', 'site']), { version: rng.pick(['1.0.0', '2.0.0']) }),
    team: aManifest(first, ...(rng.chance(0.5) ? ['three'] : [])),
    data: aManifest(second),
  };
  const some = (all: object) => Object.fromEntries(Object.entries(all).filter(() => rng.chance(0.7)));
  declareAddons(world, some(candidates))();
  if (rng.chance(0.5)) return;
  const operator = aChart('operator', { version: rng.pick(['1.0.0', '2.0.0']) });
  const database = { ...aManifest(rng.pick(['main', 'replica'])), dependsOn: ['shop-operator'] };
  declareInStack(
    world,
    'Shop',
    rng.chance(0.7) ? { 'shop-operator': operator, ...some({ 'shop-db': database }) } : {},
  )();
}

/** At rest, the cluster has what is declared and nothing else. */
export function addonProblems({ spec, storage, helm, network }: World): string[] {
  const declared = storage
    .records<Declaration>('addon-declaration')
    .filter(({ name, stack }) => stack || spec.addons?.includes(name));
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
