import type { Command } from 'commander';

export const COMMANDS: Readonly<Record<string, () => Promise<Command>>> = {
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
