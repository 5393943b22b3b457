/** The real SDK clients, with the cloud model where their socket would be. */
import type { WireRequest, WireResponse } from '../../../../lab/cloud/cloud.ts';
import { type Aws, type ClientPool, clientPool } from '../../../../shared/clients/aws/aws.ts';
import { SECOND, sleep } from '../../../../shared/core/clock.ts';
import type { Caller } from '../wire.ts';
import type { World } from '../world.ts';

interface HttpRequest {
  readonly hostname: string;
  readonly headers: Record<string, string>;
  readonly body: string | Uint8Array;
}

interface Options {
  readonly abortSignal: AbortSignal;
}

interface SdkClient {
  send(command: object, options: Options): Promise<unknown>;
}

const MAX_ATTEMPTS = 3;
const SERVICES: Record<string, string> = {
  '2011-01-01': 'autoscaling',
  '2016-11-15': 'ec2',
  '2015-12-01': 'elasticloadbalancing',
};

interface Question extends WireRequest {
  readonly action: string;
  readonly input: object;
}

/** One SDK call, with its retries. */
interface Sender {
  readonly caller: Caller;
  readonly world: World;
  /** The first attempt, when it was made before the SDK was asked. */
  first?: Promise<WireResponse>;
  question?: Question;
  answer?: WireResponse;
}

/** The clients serve every run, so a request finds its sender by the signal that it was given. */
const senders = new WeakMap<AbortSignal, Sender>();

function senderOf({ abortSignal }: Options): Sender {
  const sender = senders.get(abortSignal);
  if (!sender) throw new Error('an SDK call was made without a cutoff');
  return sender;
}

function questionIn({ headers, body: sent }: HttpRequest): Question {
  const body = typeof sent === 'string' ? sent : new TextDecoder().decode(sent);
  const target = headers['x-amz-target'] ?? headers['X-Amz-Target'];
  const input = target ? JSON.parse(body) : Object.fromEntries(new URLSearchParams(body));
  return {
    service: SERVICES[input.Version] ?? 'ssm',
    action: target?.split('.')[1] ?? input.Action,
    input,
    headers,
    body,
  };
}

function ask({ caller: { process, wire }, world }: Sender, question: Question): Promise<WireResponse> {
  const { service, action, input } = question;
  const call = {
    process,
    service,
    name: `${service}.${action}`,
    isWrite: !/^(Describe|List|Get)/.test(action),
    args: [input],
  };
  return wire.send(call, () =>
    world.cloud.handle(question, { name: process.name, roleArn: world.account.functionRole }),
  );
}

async function handle(request: HttpRequest, options: Options) {
  const sender = senderOf(options);
  // The SDK's own backoff, moved here because this is where the run's clock and random numbers are known.
  const retries = Number(/attempt=(\d+)/.exec(request.headers['amz-sdk-request'] ?? '')?.[1]) - 1;
  const base = sender.answer?.body.includes('Rate exceeded') ? SECOND : 50;
  if (retries > 0) await sleep(sender.caller.process.clock, sender.world.rng.wire.next() * base * 2 ** (retries - 1));
  options.abortSignal.throwIfAborted();

  sender.question = questionIn(request);
  sender.answer = await ((retries === 0 && sender.first) || ask(sender, sender.question));
  const { status, headers, body } = sender.answer;
  return { response: { statusCode: status, headers, body: Buffer.from(body) } };
}

const token = (count: number) => ({ getRetryCount: () => count, getRetryDelay: () => 0 });

/** The standard strategy's choices, without its real timer and `Math.random`. */
const retryStrategy = {
  acquireInitialRetryToken: async () => token(0),
  recordSuccess: () => undefined,
  async refreshRetryTokenForRetry(last: ReturnType<typeof token>, { errorType }: { errorType: string }) {
    const count = last.getRetryCount() + 1;
    if (count >= MAX_ATTEMPTS || !['THROTTLING', 'TRANSIENT'].includes(errorType)) throw new Error('no more tries');
    return token(count);
  },
};

/** Every setting is given, since looking one up would read a file, and so take real time. */
const pool: ClientPool = clientPool({
  region: 'us-east-1',
  endpoint: 'http://127.0.0.1:1',
  credentials: { accessKeyId: 'AKIANOBODY', secretAccessKey: 'simulation' },
  signer: { sign: async (request: HttpRequest) => request },
  defaultsMode: 'standard',
  maxAttempts: MAX_ATTEMPTS,
  retryMode: 'standard',
  useDualstackEndpoint: false,
  useFipsEndpoint: false,
  authSchemePreference: [],
  userAgentAppId: 'simulation',
  defaultUserAgentProvider: async () => [],
  disableClockSkewCorrection: true,
  retryStrategy,
  requestHandler: { handle },
});

type ResponseCache = Map<string, Pick<Sender, 'question' | 'answer'> & { output: unknown }>;
const caches = new WeakMap<World, ResponseCache>();

/**
 * Most of a run's time would go on parsing the same XML again. So a repeated call goes to the cloud as the SDK last
 * wrote it, and if the response is the same to the byte, the SDK's last parsed output is reused.
 */
async function send(sdk: SdkClient, command: { input: object }, options: Options): Promise<unknown> {
  const sender = senderOf(options);
  const cache: ResponseCache = caches.get(sender.world) ?? new Map();
  caches.set(sender.world, cache);
  const key = command.constructor.name + JSON.stringify(command.input);
  const last = cache.get(key);
  if (last?.question) {
    sender.first = ask(sender, last.question);
    if ((await sender.first.catch(() => undefined))?.body === last.answer?.body) return last.output;
  }
  const output = await sdk.send(command, options);
  cache.set(key, { question: sender.question, answer: sender.answer, output });
  return output;
}

export function awsFor(caller: Caller, world: World): Aws {
  return {
    client: (kind) =>
      ({
        send: (command: { input: object }, options: Options) => send(pool(kind) as SdkClient, command, options),
      }) as never,
    withTimeout: (call, limit) =>
      caller.withTimeout((signal) => {
        senders.set(signal, { caller, world });
        return call(signal);
      }, limit),
  };
}
