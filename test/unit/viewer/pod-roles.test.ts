import { expect, it } from 'vitest';
import { oldDefaultsWarnings } from '../../../functions/viewer/status/rollouts.ts';
import { aSpec } from '../a-spec.ts';
import { aView } from './a-view.ts';

it.each([
  [{ kubernetesVersion: '1.34.3' }, true],
  [{ kubernetesVersion: '1.34.3', podRoles: false }, false],
  [{ kubernetesVersion: '1.33.4' }, false],
  [{ kubernetesVersion: '1.36.4' }, false],
])(
  "with %j, it is %s that a roll of the first release's control plane is said to bring pod roles",
  (settings, isSaid) => {
    const view = aView(aSpec(settings));
    for (const { labels } of view.nodes) labels['muster/defaults'] = undefined;

    const warnings = oldDefaultsWarnings(view);

    expect(warnings.map((each) => each.endsWith('applies them, and switches pod roles on'))).toEqual([isSaid, false]);
  },
);
