import { type ClientPool, clientPool } from '../../clients/aws/aws.ts';
import { type Clock, systemClock } from '../../core/clock.ts';
import { type Environment, environmentOf } from '../../core/environment.ts';
import type { Log } from '../../core/log.ts';
import { jsonLog } from './json-log.ts';

/** What every function's process keeps from one invocation to the next. */
export interface ProcessContext {
  readonly clock: Clock;
  readonly log: Log;
  readonly environment: Environment;
  readonly client: ClientPool;
}

export function startProcess(name: string): ProcessContext {
  return { clock: systemClock, log: jsonLog(name), environment: environmentOf(process.env), client: clientPool() };
}
