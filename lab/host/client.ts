import { once } from 'node:events';
import { type IncomingMessage, request } from 'node:http';
import { json } from 'node:stream/consumers';
import type { Layout } from '../daemon/layout.ts';
import type { Control } from '../daemon/protocol.ts';

class LabIsDown extends Error {}

export async function callLab<Method extends keyof Control>(
  lab: Layout,
  method: Method,
  input: Parameters<Control[Method]>[0],
): Promise<Awaited<ReturnType<Control[Method]>>> {
  const call = request({ socketPath: lab.socket, method: 'POST', path: `/${method}`, agent: false }).end(
    JSON.stringify(input),
  );
  const [response] = (await once(call, 'response').catch((error: NodeJS.ErrnoException) => {
    if (error.code === 'ENOENT' || error.code === 'ECONNREFUSED')
      throw new LabIsDown('the lab is not up: run "muster lab up"');
    throw new Error(`the lab did not answer; see ${lab.daemonLog}`, { cause: error });
  })) as [IncomingMessage];
  const answer = (await json(response)) as { result: Awaited<ReturnType<Control[Method]>>; error?: string };
  if (answer.error !== undefined) throw new Error(answer.error);
  return answer.result;
}

export async function isUp(lab: Layout): Promise<boolean> {
  try {
    await callLab(lab, 'connection', null);
    return true;
  } catch (error) {
    if (error instanceof LabIsDown) return false;
    throw error;
  }
}
