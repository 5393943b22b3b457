/** Run after all tests: each function must be granted exactly the actions that they made it use. */
import { readFileSync } from 'node:fs';
import { grantMismatches } from './compare.ts';
import { ACTIONS_FILE } from './ledger.ts';
import { stackWithEveryGrant } from './roles.ts';

const faults = grantMismatches(stackWithEveryGrant(), readFileSync(ACTIONS_FILE, 'utf8'));
console.error(faults.join('\n') || 'The tests use every action that a function is granted, and no other.');
process.exitCode = faults.length > 0 ? 1 : 0;
