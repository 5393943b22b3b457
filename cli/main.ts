import { COMMANDS } from './commands.ts';
import { run } from './program/run.ts';

await run(COMMANDS);
