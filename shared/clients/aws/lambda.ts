import { InvokeCommand, LambdaClient } from '@aws-sdk/client-lambda';
import type { Aws } from './aws.ts';

/** Calls a function and waits for its answer. */
export async function invoke<T>(
  { client, withTimeout }: Aws,
  name: string,
  request: object,
  limit: number,
): Promise<T> {
  const command = new InvokeCommand({ FunctionName: name, Payload: JSON.stringify(request) });
  const { Payload, FunctionError } = await withTimeout(
    (abortSignal) => client(LambdaClient).send(command, { abortSignal }),
    limit,
  );
  const answer: unknown = JSON.parse(Payload?.transformToString() || 'null');
  if (!FunctionError) return answer as T;
  throw new Error(`the function ${name} failed: ${(answer as { errorMessage?: string }).errorMessage}`);
}
