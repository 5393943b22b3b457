import { describe, expect, it } from 'vitest';
import { renderDiff } from '../../../cli/commands/diff.ts';
import { addonOfResource, addonsOfConfig } from '../../../cli/local-addons.ts';
import { diffOf } from '../../../functions/viewer/diff.ts';
import { statusOf } from '../../../functions/viewer/status/status.ts';
import { DAY } from '../../../shared/core/clock.ts';
import { inventoryOf, referenceTo } from '../../../shared/store/addon-objects.ts';
import { pack } from '../../../shared/store/packed.ts';
import { aView, now } from './a-view.ts';

const object = (kind, name) => ({ apiVersion: 'v1', kind, metadata: { name } });
const [SHOP, SETTINGS] = [object('Namespace', 'shop'), object('ConfigMap', 'settings')];
const WEB = { repository: 'https://charts.example', chart: 'web', version: '1.0.0' };

function aViewWithAddons() {
  const view = aView();
  const release = { namespace: 'default', name: 'web' };
  const chartObjects = [object('Namespace', 'site'), SETTINGS].map((each) => ({ ...referenceTo(each), release }));
  view.declaredAddons.inventories = [
    inventoryOf('team', { objects: [SHOP, SETTINGS] }),
    { name: 'web', releases: [release], objects: [], chartObjects },
  ];
  return view;
}

describe('a diff', () => {
  const view = aViewWithAddons();
  const diffWith = (addonParts) => diffOf(view, { ...view.spec, addonParts });
  const declaring = (addons) => diffWith(addonsOfConfig(view.spec, addons));

  it('names what dropped add-ons delete, and what they keep if it is in use', () => {
    const diff = declaring({});

    expect(diff.addons).toEqual([
      { name: 'team', change: 'removed', deleted: ['ConfigMap default/settings'], keptIfInUse: ['Namespace shop'] },
      { name: 'web', change: 'removed', deleted: ['release default/web'], keptIfInUse: ['Namespace site'] },
    ]);
    expect(renderDiff(diff)).toMatch(/add-on team: removed\n.*settings +deleted\n.*Namespace shop +kept if/);
  });

  it('names nothing that only moves to another add-on', () => {
    const addons = { team: { manifest: [SETTINGS] }, space: { manifest: [SHOP] }, web: { helmChart: WEB } };

    expect(declaring(addons).addons).toEqual([]);
  });

  it('takes an object whose name is a token to stay', () => {
    const Blanks = [{ Path: '["objects",0,"metadata","name"]' }];
    const team = addonOfResource({ Name: 'team', Content: pack({ objects: [object('Namespace', null)] }), Blanks });

    expect(diffWith([team]).addons.map(({ name }) => name)).toEqual(['web']);
  });
});

it('the status names what an add-on did not delete, for a week or until another declares it', () => {
  const kept = (name, at) => ({ name: 'old', at, objects: [{ kind: 'Namespace', name, dependent: 'Secret a/key' }] });
  const keptByAddons = [kept('a', now), kept('shop', now), kept('b', now - 8 * DAY)];

  const { warnings } = statusOf({ ...aViewWithAddons(), keptByAddons });

  expect(warnings.filter((each) => each.startsWith('add-on'))).toEqual([
    expect.stringMatching(/^add-on old gave up Namespace a .* since Secret a\/key would have gone with it$/),
  ]);
});
