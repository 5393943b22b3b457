/** Runs before each test file: keeps it and its children from AWS, and says where to note the functions' actions. */
import { contained, isAwsVariable } from '../lab/containment.ts';
import { ACTIONS_FILE } from './grants/ledger.ts';

for (const name of Object.keys(process.env).filter(isAwsVariable)) delete process.env[name];
Object.assign(process.env, contained(), { MUSTER_ACTIONS_FILE: ACTIONS_FILE });
