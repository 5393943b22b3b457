import { type ChildProcess, type SpawnOptions, spawn } from 'node:child_process';
import { once } from 'node:events';

interface Session {
  readonly region: string;
  readonly target: string;
  readonly document: string;
  readonly parameters?: string;
}

/** Runs `aws ssm start-session`, since only Session Manager's plugin for that command can carry a session. */
export async function startSession(session: Session, options: SpawnOptions): Promise<ChildProcess> {
  const { region, target, document, parameters } = session;
  const args = ['ssm', 'start-session', '--region', region, '--target', target, '--document-name', document];
  const child = spawn('aws', parameters ? [...args, '--parameters', parameters] : args, options);
  await once(child, 'spawn').catch(() => {
    throw new Error("this needs the aws command and Session Manager's plugin for it: install both");
  });
  return child;
}
