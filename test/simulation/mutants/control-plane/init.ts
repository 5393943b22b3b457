import type { Mutant } from '../mutant.ts';
import { withoutInitRecord } from '../removed-safeguards.ts';
import { killControlPlanes } from '../scenarios.ts';
import { RESTORING_WITHOUT_HALTING } from './recovery.ts';

export const MUTANTS: Mutant[] = [
  {
    flaw: 'keeps no record of init',
    violation: 'initialised a cluster that was initialised',
    alter: withoutInitRecord,
    scenario: killControlPlanes(1),
  },
  { ...RESTORING_WITHOUT_HALTING, violation: 'two etcd clusters run, from' },
];
