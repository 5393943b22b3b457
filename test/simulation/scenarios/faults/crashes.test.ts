import { describe } from 'vitest';
import { crashTests } from '../support/crashes.ts';

// The long suite tries every side effect.
describe('a function that is killed after one of a sample of its side effects', () => crashTests(8));
