import { MINUTE } from '../../../shared/core/clock.ts';
import { addonRequests } from '../../../shared/store/table/addons.ts';
import { aChart, declareAddons } from '../world/addons.ts';
import { type Mutant, withKubernetes } from './mutant.ts';

export const MUTANTS: Mutant[] = [
  {
    flaw: "does not read Helm's revisions",
    violation: 'was upgraded with no change',
    alter: withKubernetes((real) => ({
      secretsLabelled: async (namespace, selector) =>
        selector.endsWith('name=web') ? [] : real.secretsLabelled(namespace, selector),
    })),
    async scenario(simulation) {
      declareAddons(simulation, { web: aChart('web') });
      await simulation.runFor(2 * MINUTE);
      await simulation.storage.table.write([addonRequests.put('web', { name: 'web', at: simulation.clock.now() })]);
      await simulation.runFor(2 * MINUTE);
    },
  },
];
