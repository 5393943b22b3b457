import { describe } from 'vitest';
import { crashTests } from '../scenarios/support/crashes.ts';

describe('a function that is killed after any one side effect', () => crashTests(1));
