import { InvokeCommand, LambdaClient } from '@aws-sdk/client-lambda';
import type { Aws } from './aws.ts';

/** Invokes a Lambda function and returns its response. */
export async function invoke<T>(aws: Aws, name: string, request: object, limit: number): Promise<T> {
  const command = new InvokeCommand({ FunctionName: name, Payload: JSON.stringify(request) });
  const send = (abortSignal: AbortSignal) => aws.client(LambdaClient).send(command, { abortSignal });
  const { Payload, FunctionError } = await aws.withTimeout(send, limit);
  const answer: unknown = JSON.parse(Payload?.transformToString() || 'null');
  if (!FunctionError) return answer as T;
  throw new Error(`the function ${name} failed: ${(answer as { errorMessage?: string }).errorMessage}`);
}
