import { Command } from 'commander';
import { explainFailure, withAccountOptions } from './account.ts';
import { addExamples } from './examples.ts';

// The SDK warns on every run under Node 20, which this command supports.
process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED = 'true';

// A reader that has seen enough, such as `head`, is no error.
process.stdout.on('error', (error: NodeJS.ErrnoException) => process.exit(error.code === 'EPIPE' ? 0 : 1));

const COMMANDS: Readonly<Record<string, () => Promise<Command>>> = {
  status: async () => (await import('./commands/status.ts')).statusCommand,
  explain: async () => (await import('./commands/explain.ts')).explainCommand,
  kubeconfig: async () => (await import('./commands/kubeconfig.ts')).kubeconfigCommand,
  token: async () => (await import('./commands/token.ts')).tokenCommand,
  tunnel: async () => (await import('./commands/tunnel.ts')).tunnelCommand,
  diff: async () => (await import('./commands/diff.ts')).diffCommand,
  pause: async () => (await import('./commands/pause.ts')).pauseCommand,
  resume: async () => (await import('./commands/pause.ts')).resumeCommand,
  replace: async () => (await import('./commands/replace.ts')).replaceCommand,
  roll: async () => (await import('./commands/roll.ts')).rollCommand,
  reapply: async () => (await import('./commands/reapply.ts')).reapplyCommand,
  backup: async () => (await import('./commands/backup.ts')).backupCommand,
  restore: async () => (await import('./commands/restore.ts')).restoreCommand,
  lab: async () => (await import('./lab/lab.ts')).labCommand,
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
