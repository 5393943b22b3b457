/** Secrets Manager, DynamoDB, SQS and S3, as moto's server emulates them. */

import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { openSync } from 'node:fs';
import { type IncomingHttpHeaders, type IncomingMessage, request } from 'node:http';
import { dirname, join } from 'node:path';
import { pipeline, type Readable } from 'node:stream';
import { text } from 'node:stream/consumers';
import pLimit from 'p-limit';
import { sleep, systemClock } from '../../shared/core/clock.ts';
import { REGION } from '../cloud/account.ts';
import type { WireResponse } from '../cloud/wire/protocol.ts';
import { contained } from '../containment.ts';
import { checkoutRoot } from '../tools/paths.ts';

const TARGETS = {
  dynamodb: { prefix: 'DynamoDB_20120810', protocol: '1.0' },
  sqs: { prefix: 'AmazonSQS', protocol: '1.0' },
  secretsmanager: { prefix: 'secretsmanager', protocol: '1.1' },
} as const;

export type MotoService = keyof typeof TARGETS;

interface RawRequest {
  readonly method: string;
  readonly path: string;
  readonly headers: IncomingHttpHeaders;
  readonly body: string | Readable;
}

export interface Moto {
  send(service: MotoService, action: string, body: string, region?: string): Promise<WireResponse>;
  /** As the lab itself: throws when the call is refused. */
  call<Output>(service: MotoService, action: string, input: object): Promise<Output>;
  sendToS3(request: RawRequest): Promise<IncomingMessage>;
  /** As the lab itself: returns the XML, and throws when the call is refused. */
  callS3(method: string, path: string, body?: string): Promise<string>;
  stop(): void;
}

export function isMotoService(service: string): service is MotoService {
  return Object.hasOwn(TARGETS, service);
}

export async function startMoto(program: string, port: number, logFile: string): Promise<Moto> {
  const log = openSync(logFile, 'a');
  const args = [join(checkoutRoot, 'lab/services/lean-moto.py'), '-H', '127.0.0.1', '-p', String(port)];
  const server = spawn(join(dirname(program), 'python'), args, { env: contained(), stdio: ['ignore', log, log] });
  const origin = `http://127.0.0.1:${port}`;
  while (!(await fetch(`${origin}/moto-api/`).catch(() => undefined))) {
    if (server.exitCode !== null) throw new Error(`moto ended at once; see ${logFile}`);
    await sleep(systemClock, 50);
  }

  async function exchange(
    service: string,
    { method, path, headers, body }: RawRequest,
    region = REGION,
  ): Promise<IncomingMessage> {
    const { host: _host, expect: _expect, connection: _connection, ...passed } = headers;
    const authorization = `AWS4-HMAC-SHA256 Credential=lab/20260101/${region}/${service}/aws4_request, SignedHeaders=host, Signature=0`;
    const call = request(origin, { method, path, headers: { ...passed, authorization }, agent: false });
    // A body that breaks off ends the call, which reports it.
    if (typeof body === 'string') call.end(body);
    else pipeline(body, call, () => undefined);
    call.on('error', () => undefined);
    const [response] = await once(call, 'response');
    return response;
  }

  async function post(service: MotoService, action: string, body: string, region?: string): Promise<WireResponse> {
    const { prefix, protocol } = TARGETS[service];
    const type = { 'content-type': `application/x-amz-json-${protocol}` };
    const headers = { ...type, 'x-amz-target': `${prefix}.${action}` };
    const response = await exchange(service, { method: 'POST', path: '/', headers, body }, region);
    const forwarded = Object.entries(response.headers).filter(([name]) => name.startsWith('x-amzn-'));
    return {
      status: response.statusCode ?? 500,
      headers: { ...type, ...Object.fromEntries(forwarded) },
      body: await text(response),
    };
  }

  // Table calls run one at a time, so that a burst keeps its order and does not starve the other services.
  const inTurn = pLimit(1);
  function send(service: MotoService, action: string, body: string, region?: string): Promise<WireResponse> {
    return service === 'dynamodb' ? inTurn(post, service, action, body) : post(service, action, body, region);
  }

  return {
    send,
    stop: () => void server.kill('SIGKILL'),
    sendToS3: (raw) => exchange('s3', raw),
    async callS3(method, path, body = '') {
      const response = await exchange('s3', { method, path, headers: { 'content-type': 'application/xml' }, body });
      const answer = await text(response);
      if ((response.statusCode ?? 500) < 300) return answer;
      throw new Error(/<Message>(.*?)</s.exec(answer)?.[1] ?? `s3 ${method} ${path}: ${answer}`);
    },
    async call(service, action, input) {
      const { status, body } = await send(service, action, JSON.stringify(input));
      if (status !== 200) throw new Error(`${service} ${action}: ${body}`);
      return JSON.parse(body || '{}');
    },
  };
}
