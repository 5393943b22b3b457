import { spawn } from 'node:child_process';
import { createInterface } from 'node:readline';
import { fileURLToPath } from 'node:url';
import { entryPoint } from '../tools/paths.ts';
import type { InvokeRequest, InvokeResult, Reply } from './runtime.ts';

interface SandboxOptions {
  /** It ends the command line, so that a list of processes shows which function each one runs. */
  readonly label: string;
  readonly namespace: string;
  readonly temporaryFolder: string;
  readonly layers: readonly string[];
  readonly memorySize: number;
  readonly environment: Readonly<Record<string, string | undefined>>;
  onLine(line: string): void;
}

/** One execution environment: it runs one invocation at a time, and is frozen between them. */
export interface Sandbox {
  invoke(call: InvokeRequest): Promise<InvokeResult>;
  isAlive(): boolean;
  kill(): void;
  /** In MB, as of its last invocation. */
  peakMemory(): number;
}

const ENTER = fileURLToPath(new URL('enter.sh', import.meta.url));

export function startSandbox(options: SandboxOptions): Sandbox {
  const { label, namespace, temporaryFolder, layers, memorySize, environment, onLine } = options;
  const node = [process.execPath, `--max-old-space-size=${memorySize}`, entryPoint('lab/lambda/runtime'), label];
  const args = [`--net=${namespace}`, 'unshare', '--mount', ENTER, temporaryFolder, layers.join(':'), ...node];
  const child = spawn('nsenter', args, { env: environment, detached: true, stdio: ['ignore', 'pipe', 'pipe', 'ipc'] });
  for (const input of [child.stdout, child.stderr]) if (input) createInterface({ input }).on('line', onLine);
  let isAlive = true;
  let peakMemory = 0;
  let settle: ((answer: InvokeResult) => void) | undefined;

  function signal(name: NodeJS.Signals): void {
    // Signals the whole process group, so that the function's child processes are included.
    if (isAlive && child.pid) process.kill(-child.pid, name);
  }

  function end(errorType: string, errorMessage: string): void {
    isAlive = false;
    settle?.({ error: { errorType, errorMessage } });
  }

  function kill(errorType: string, errorMessage: string): void {
    signal('SIGKILL');
    end(errorType, errorMessage);
  }

  child.on('message', (reply: Reply) => {
    peakMemory = reply.peakMemory;
    settle?.(reply.answer);
  });
  child.on('error', (error) => end('Runtime.ExitError', error.message));
  child.on('exit', (code, name) => end('Runtime.ExitError', `Runtime exited with ${name ?? code}`));

  return {
    isAlive: () => isAlive,
    peakMemory: () => peakMemory,
    kill: () => kill('Runtime.ExitError', 'Runtime was killed'),
    async invoke(call) {
      const timer = setTimeout(() => kill('Sandbox.Timedout', 'Task timed out'), call.deadline - Date.now());
      signal('SIGCONT');
      const answer = await new Promise<InvokeResult>((resolve) => {
        settle = resolve;
        child.send(call);
      });
      settle = undefined;
      clearTimeout(timer);
      signal('SIGSTOP');
      return answer;
    },
  };
}
