import * as z from 'zod/mini';
import { collection } from '../../../shared/store/collection.ts';
import { readAuthorities } from '../../../shared/store/secrets.ts';
import { beforeEachPass, type Mutant, withKubernetes } from './mutant.ts';
import { addWorker } from './scenarios.ts';

export const MUTANTS: Mutant[] = [
  {
    flaw: 'seals nothing',
    violation: 'a secret is in ssm.SendCommand',
    alter: { clients: (clients) => ({ ...clients, seal: async (_, files) => Object.values(files).join() }) },
    scenario: addWorker,
  },
  {
    flaw: 'keeps the authorities in the table',
    violation: 'a secret is in table.write',
    alter: beforeEachPass('control-plane', async ({ authorities, save }) =>
      save(collection('cache', z.unknown()).put('authorities', await readAuthorities(authorities))),
    ),
  },
  {
    flaw: 'puts a token in an error',
    violation: 'a secret is in a log',
    alter: withKubernetes((real) => ({
      async writeSecret(secret) {
        await real.writeSecret(secret);
        throw new Error(`could not write ${secret.data['token-secret']}`);
      },
    })),
    scenario: addWorker,
  },
];
