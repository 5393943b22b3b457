import { type Mutant, skipping } from './mutant.ts';
import { terminateControlPlane } from './stories.ts';

export const MUTANTS: Mutant[] = [
  {
    flaw: 'removes no stray member',
    violation: 'the member 10.0.9.9 is left over',
    alter: skipping('remove-member'),
    story: ({ cluster }) => cluster.etcd.addLearner('10.0.9.9'),
  },
  {
    flaw: 'retires no certificate key',
    violation: 'a certificate key is not retired',
    alter: {
      clients: (clients) => ({
        ...clients,
        certificateKeys: {
          read: (id) => clients.certificateKeys.read(id),
          label: (id, label) => clients.certificateKeys.label(id, label),
          write: async (id, text) => (JSON.parse(text).key ? clients.certificateKeys.write(id, text) : undefined),
        },
      }),
    },
    story: terminateControlPlane,
  },
];
