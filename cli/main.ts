import { Command } from 'commander';
import { explainFailure, withAccountOptions } from './account.ts';
import { COMMANDS } from './commands.ts';
import { addExamples } from './examples.ts';

// The SDK warns on every run under Node 20, which this command supports.
process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED = 'true';

// A reader that closes the pipe early, such as `head`, is not an error.
process.stdout.on('error', (error: NodeJS.ErrnoException) => process.exit(error.code === 'EPIPE' ? 0 : 1));

const program = new Command('muster').description('Look after a Muster cluster, or rehearse one in the lab.');

// Loading takes most of a command's time, so all are loaded only when the first argument names none.
const all = Object.entries(COMMANDS);
const named = all.filter(([name]) => name === process.argv[2]);
for (const [, load] of named.length > 0 ? named : all) program.addCommand(await load());
addExamples(withAccountOptions(program));

try {
  await program.parseAsync();
} catch (error) {
  console.error(`muster: ${explainFailure(error)}`);
  process.exitCode = 1;
}
