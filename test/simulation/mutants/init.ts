import { withoutInitRecord } from '../mix/safeguards.ts';
import type { Mutant } from './mutant.ts';
import { RESTORING_WITHOUT_HALTING } from './recovery.ts';
import { killControlPlanes } from './stories.ts';

export const MUTANTS: Mutant[] = [
  {
    flaw: 'keeps no record of init',
    violation: 'initialised a cluster that was initialised',
    alter: withoutInitRecord,
    story: killControlPlanes(1),
  },
  { ...RESTORING_WITHOUT_HALTING, violation: 'two etcd clusters run, from' },
];
