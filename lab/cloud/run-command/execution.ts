import type { Clock } from '../../../shared/core/clock.ts';
import { REGION } from '../account.ts';
import type { Machine, Script, ScriptResult } from '../hardware.ts';
import type { Parameters, Step } from './documents.ts';
import type { StepResult } from './records.ts';

interface Execution {
  readonly clock: Clock;
  readonly machine: Machine;
  readonly instanceId: string;
  readonly parameters: Parameters;
}

const END_AS_SUCCESS = 168;
const END_AS_FAILURE = 169;
const KILLED = 137;

/** A step that fails does not stop the next, unless it says so. Rejects when the machine goes off. */
export async function execute(execution: Execution, steps: readonly Step[]): Promise<StepResult[]> {
  const results: StepResult[] = [];
  for (const step of steps) {
    const result = await executeStep(execution, step);
    results.push(result);
    if ([END_AS_SUCCESS, END_AS_FAILURE].includes(result.exitCode)) break;
    if (step.endsOnFailure && result.detail !== 'Success') break;
  }
  return results;
}

async function executeStep({ clock, machine, instanceId, parameters }: Execution, step: Step): Promise<StepResult> {
  const environment = { ...step.environment, AWS_SSM_INSTANCE_ID: instanceId, AWS_SSM_REGION_NAME: REGION };
  const script: Script = { name: step.name, text: step.text, parameters, environment };
  const startedAt = clock.now();
  const timeout = new AbortController();
  const cancel = clock.after(step.timeout, () => timeout.abort());
  const result = await machine
    .run(script, timeout.signal)
    .catch((error: unknown): ScriptResult => {
      if (!timeout.signal.aborted) throw error;
      return { exitCode: KILLED, stdout: '', stderr: '' };
    })
    .finally(cancel);
  const ended = { ...result, name: step.name, startedAt, endedAt: clock.now() };
  if (timeout.signal.aborted) return { ...ended, exitCode: KILLED, detail: 'ExecutionTimedOut' };
  if (result.exitCode === 0 || result.exitCode === END_AS_SUCCESS) return { ...ended, detail: 'Success' };
  const stderr = `${result.stderr}failed to run commands: exit status ${result.exitCode}`;
  return { ...ended, stderr, detail: 'Failed' };
}
