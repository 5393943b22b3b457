import { Command } from 'commander';
import { explainFailure, withAccountOptions } from './account.ts';
import { addExamples } from './examples.ts';

// The SDK warns on every run under Node 20, which this command supports.
process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED = 'true';

// A reader that has seen enough, such as `head`, is no error.
process.stdout.on('error', (error: NodeJS.ErrnoException) => process.exit(error.code === 'EPIPE' ? 0 : 1));

const COMMANDS: Readonly<Record<string, () => Promise<Command>>> = {
  status: async () => (await import('./status.ts')).statusCommand,
  explain: async () => (await import('./explain.ts')).explainCommand,
  kubeconfig: async () => (await import('./kubeconfig.ts')).kubeconfigCommand,
  token: async () => (await import('./token.ts')).tokenCommand,
  tunnel: async () => (await import('./tunnel.ts')).tunnelCommand,
  diff: async () => (await import('./diff.ts')).diffCommand,
  pause: async () => (await import('./pause.ts')).pauseCommand,
  resume: async () => (await import('./pause.ts')).resumeCommand,
  replace: async () => (await import('./replace.ts')).replaceCommand,
  roll: async () => (await import('./roll.ts')).rollCommand,
  reapply: async () => (await import('./reapply.ts')).reapplyCommand,
  backup: async () => (await import('./backup.ts')).backupCommand,
  restore: async () => (await import('./restore.ts')).restoreCommand,
  lab: async () => (await import('./lab.ts')).labCommand,
};

const program = new Command('muster').description('Look after a Muster cluster, or rehearse one in the lab.');

// Loading is most of what a command takes, so only help and mistakes load them all.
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
