import { randomBytes, randomUUID } from 'node:crypto';
import { join } from 'node:path';
import { SECOND } from '../../shared/core/clock.ts';
import { arn } from '../cloud/account.ts';
import { AwsError } from '../cloud/errors.ts';
import { contained } from '../containment.ts';
import type { InvokeResult } from './runtime.ts';
import { type Sandbox, startSandbox } from './sandbox.ts';

export interface FunctionConfig {
  readonly name: string;
  /** Its name in the lab's logs. */
  readonly label: string;
  readonly roleArn: string;
  readonly code: string;
  readonly handler: string;
  readonly layers: readonly string[];
  readonly timeout: number;
  readonly memorySize: number;
  readonly environment: Readonly<Record<string, string>>;
  readonly namespace: string;
  /** Absent outside a VPC. */
  readonly interfaceId?: string;
  /** Its VPC settings as text, to detect a change. */
  readonly placement: string;
}

export interface Functions {
  /** Invocations that are running finish on the old code, as they do on AWS. */
  put(config: FunctionConfig): void;
  remove(name: string): void;
  find(nameOrArn: string): FunctionConfig | undefined;
  all(): FunctionConfig[];
  withAccessKey(key: string): FunctionConfig | undefined;
  invoke(nameOrArn: string, event: unknown): Promise<InvokeResult>;
  /** How many invocations are under way. */
  running(): number;
  /** Kills the function's processes, and returns how many were in an invocation. */
  crash(name: string): number;
}

export interface InvocationStats {
  readonly config: FunctionConfig;
  readonly duration: number;
  /** The peak of its process so far, in MB. */
  readonly peakMemory: number;
}

interface FunctionsOptions {
  readonly endpoint: string;
  readonly stateFolder: string;
  onLine(config: FunctionConfig, line: string): void;
  onInvoked(invoked: InvocationStats): void;
}

interface Deployed {
  readonly config: FunctionConfig;
  readonly accessKey: string;
  readonly idle: Sandbox[];
  readonly busy: Set<Sandbox>;
}

export function functionArn(name: string): string {
  return arn('lambda', `function:${name}`);
}

export function createFunctions({ endpoint, stateFolder, onLine, onInvoked }: FunctionsOptions): Functions {
  const deployed = new Map<string, Deployed>();
  const lookUp = (nameOrArn: string): Deployed | undefined => deployed.get(nameOrArn.replace(functionArn(''), ''));

  function start({ config, accessKey }: Deployed): Sandbox {
    const environment = {
      ...config.environment,
      ...contained(),
      AWS_ENDPOINT_URL: endpoint,
      AWS_ACCESS_KEY_ID: accessKey,
      AWS_LAMBDA_FUNCTION_NAME: config.name,
      AWS_LAMBDA_FUNCTION_MEMORY_SIZE: String(config.memorySize),
      LAMBDA_TASK_ROOT: config.code,
      _HANDLER: config.handler,
      PATH: process.env.PATH,
    };
    const temporaryFolder = join(stateFolder, 'functions', randomUUID());
    return startSandbox({ ...config, environment, temporaryFolder, onLine: (line) => onLine(config, line) });
  }

  function crash(name: string): number {
    const { idle = [], busy = new Set<Sandbox>() } = deployed.get(name) ?? {};
    for (const sandbox of [...idle.splice(0), ...busy]) sandbox.kill();
    return busy.size;
  }

  return {
    crash,
    running: () => [...deployed.values()].reduce((sum, { busy }) => sum + busy.size, 0),
    find: (nameOrArn) => lookUp(nameOrArn)?.config,
    all: () => [...deployed.values()].map(({ config }) => config),
    withAccessKey: (key) => [...deployed.values()].find(({ accessKey }) => accessKey === key)?.config,
    put(config) {
      const before = deployed.get(config.name);
      for (const sandbox of before?.idle ?? []) sandbox.kill();
      const accessKey = before?.accessKey ?? `ASIA${randomBytes(8).toString('hex').toUpperCase()}`;
      deployed.set(config.name, { config, accessKey, idle: [], busy: before?.busy ?? new Set() });
    },
    remove(name) {
      crash(name);
      deployed.delete(name);
    },
    async invoke(nameOrArn, event) {
      const target = lookUp(nameOrArn);
      if (!target) throw new AwsError('ResourceNotFoundException', `Function not found: ${nameOrArn}`, 404);
      const { config, idle, busy } = target;
      const warm = idle.pop();
      const sandbox = warm?.isAlive() ? warm : start(target);
      busy.add(sandbox);
      const startedAt = Date.now();
      const deadline = startedAt + config.timeout * SECOND;
      const answer = await sandbox.invoke({ event, requestId: randomUUID(), arn: functionArn(config.name), deadline });
      busy.delete(sandbox);
      onInvoked({ config, duration: Date.now() - startedAt, peakMemory: sandbox.peakMemory() });
      if (deployed.get(config.name) === target && sandbox.isAlive()) idle.push(sandbox);
      else sandbox.kill();
      // A custom resource's function is deleted as soon as it has answered, and so before it returns.
      if ('error' in answer && deployed.has(config.name))
        onLine(config, JSON.stringify({ level: 'ERROR', message: answer.error.errorMessage }));
      return answer;
    },
  };
}
