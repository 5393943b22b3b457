import { Command, CommanderError, InvalidArgumentError } from 'commander';
import manifest from '../../package.json' with { type: 'json' };
import { OUTPUT_FORMAT } from '../../shared/api/viewer.ts';
import { explainFailure, withAccountOptions } from '../account.ts';
import { addExamples } from '../examples.ts';
import { codeOf, EXIT_CODES } from '../failure.ts';

export type Commands = Readonly<Record<string, () => Promise<Command>>>;

/** Runs the command that the process's arguments name, and sets the exit code. */
export async function run(commands: Commands): Promise<void> {
  // The SDK warns on every run under Node 20, which this command supports.
  process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED = 'true';
  // A reader that closes the pipe early, such as `head`, is not an error.
  process.stdout.on('error', (error: NodeJS.ErrnoException) => process.exit(error.code === 'EPIPE' ? 0 : 1));

  const program = new Command('muster')
    .description('Look after a Muster cluster, or rehearse one in the lab.')
    .version(manifest.version, '--version', "print Muster's version");
  try {
    for (const load of neededOf(commands, process.argv[2])) program.addCommand(await load());
    addExamples(withAccountOptions(program));
    throwInsteadOfExiting(program);
    await program.parseAsync();
  } catch (error) {
    // Commander also throws after it has shown the help or the version.
    if (!(error instanceof CommanderError && error.exitCode === 0)) report(error);
  }
}

/** Loading takes most of a command's time, so all are loaded only when the first argument names none. */
function neededOf(commands: Commands, first = ''): Commands[string][] {
  if (first === '--version') return [];
  const named = Object.hasOwn(commands, first) && commands[first];
  return named ? [named] : Object.values(commands);
}

function throwInsteadOfExiting(command: Command): void {
  command.exitOverride().commands.forEach(throwInsteadOfExiting);
}

function report(error: unknown): void {
  const isUsage = error instanceof CommanderError;
  const code = isUsage ? 'usage' : codeOf(error);
  const message = isUsage ? usageMessage(error) : explainFailure(error);
  // Commander has printed its own errors, but not one that an action threw.
  if (!isUsage || error instanceof InvalidArgumentError) console.error(`muster: ${message}`);
  if (asksForJson(process.argv)) console.log(JSON.stringify({ format: OUTPUT_FORMAT, error: { code, message } }));
  process.exitCode = EXIT_CODES[code];
}

function usageMessage({ code, message }: CommanderError): string {
  return code === 'commander.help' ? 'name a command: "muster --help" lists them' : message.replace(/^error: /, '');
}

/** From the words, since a usage error leaves no parsed options. */
function asksForJson(words: readonly string[]): boolean {
  return words.find((word) => word === '--json' || word === '--') === '--json';
}
