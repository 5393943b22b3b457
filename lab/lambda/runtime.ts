/** The process that a function's bundle runs in. */
import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';

export interface InvokeRequest {
  readonly event: unknown;
  readonly requestId: string;
  readonly arn: string;
  readonly deadline: number;
}

export type InvokeResult =
  { readonly result: unknown } | { readonly error: { errorType: string; errorMessage: string } };

export interface Reply {
  readonly answer: InvokeResult;
  /** In MB. */
  readonly peakMemory: number;
}

type Handler = (event: unknown, context: object) => Promise<unknown>;

const { LAMBDA_TASK_ROOT = '', _HANDLER = '' } = process.env;
const [file = '', exported = ''] = _HANDLER.split('.');
const require = createRequire(import.meta.url);

async function answer({ event, requestId, arn, deadline }: InvokeRequest): Promise<InvokeResult> {
  try {
    const handler = (require(join(LAMBDA_TASK_ROOT, `${file}.cjs`)) as Record<string, Handler | undefined>)[exported];
    if (!handler) throw new Error(`${_HANDLER} is undefined or not exported`);
    const getRemainingTimeInMillis = (): number => deadline - Date.now();
    return {
      result:
        (await handler(event, { awsRequestId: requestId, invokedFunctionArn: arn, getRemainingTimeInMillis })) ?? null,
    };
  } catch (thrown) {
    const error = thrown instanceof Error ? thrown : new Error(String(thrown));
    return { error: { errorType: error.name, errorMessage: error.message } };
  }
}

/** Read here, since a light lab's daemon knows this process by an id that `/proc` does not. */
function peakMemory(): number {
  return Number(/^VmHWM:\s*(\d+)/m.exec(readFileSync('/proc/self/status', 'utf8'))?.[1]) / 1024;
}

process.on('message', async (call: InvokeRequest) => {
  const reply: Reply = { answer: await answer(call), peakMemory: peakMemory() };
  process.send?.(reply);
});
