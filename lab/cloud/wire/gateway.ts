import { type Cancel, SECOND } from '../../../shared/core/clock.ts';
import type { Context } from '../context.ts';
import { AwsError, unsupported } from '../errors.ts';
import { type Caller, type Iam, isFunction } from '../iam/iam.ts';
import { type Listener, Listeners } from '../listeners.ts';
import { Call, type Service } from './call.ts';
import type { Protocol, WireRequest, WireResponse } from './protocol.ts';
import { queryProtocol } from './query.ts';

export interface CallRecord {
  readonly caller: Caller;
  readonly service: string;
  readonly action: string;
  readonly error?: AwsError;
}

const UNKNOWN_SERVICE: Service = { protocol: queryProtocol, operations: {} };
const STALE_FOR = 5 * SECOND;

/** Routes each request to its operation, and applies the faults. */
export class Gateway {
  readonly #context: Context;
  readonly #iam: Iam;
  readonly #services: ReadonlyMap<string, Service>;
  readonly #calls = new Listeners<CallRecord>();
  readonly #allowances = new Map<string, { readonly at: number; readonly calls: number }>();
  /** Cached, since the simulation repeats the same requests. */
  readonly #read = new WeakMap<WireRequest, ReturnType<Protocol['read']>>();
  /** Oldest first. */
  readonly #recent = new Map<string, { readonly at: number; readonly response: WireResponse }>();

  constructor(context: Context, iam: Iam, services: Readonly<Record<string, Service>>) {
    this.#context = context;
    this.#iam = iam;
    this.#services = new Map(Object.entries(services));
  }

  onCall(listener: Listener<CallRecord>): Cancel {
    return this.#calls.add(listener);
  }

  handle(request: WireRequest, caller: Caller): WireResponse {
    const { service } = request;
    const { protocol, operations } = this.#services.get(service) ?? UNKNOWN_SERVICE;
    let action = '';
    try {
      const read = this.#read.get(request) ?? protocol.read(request);
      this.#read.set(request, read);
      action = read.action;
      const run = Object.hasOwn(operations, action) ? operations[action] : undefined;
      if (!run) throw unsupported(`${service}:${action}`);
      const call = new Call(this.#context, this.#iam, { protocol, service, action, caller });
      if (call.hasFault('throttle') || this.#exceedsRate(service, caller))
        throw call.failure('throttled', 'Rate exceeded');
      const fresh = protocol.success(action, run(read.input, call));
      if (call.hasFault('lose-answers')) throw call.failure('internal', 'An internal error has occurred.');
      const response = this.#perhapsStale(call, `${caller.roleArn} ${action} ${request.body}`, fresh);
      this.#calls.emit({ caller, service, action });
      return response;
    } catch (error) {
      if (!(error instanceof AwsError)) throw error;
      this.#calls.emit({ caller, service, action, error });
      return protocol.error(error);
    }
  }

  /** A token bucket for each service, which all functions share. */
  #exceedsRate(service: string, caller: Caller): boolean {
    const { clock, faults } = this.#context;
    const limit = isFunction(caller) && faults.trigger('rate-limit');
    if (!limit) return false;
    const now = clock.now();
    const before = this.#allowances.get(service) ?? { at: now, calls: limit.burst };
    const calls = Math.min(limit.burst, before.calls + ((now - before.at) / SECOND) * limit.perSecond);
    this.#allowances.set(service, { at: now, calls: calls < 1 ? calls : calls - 1 });
    return calls < 1;
  }

  #perhapsStale(call: Call, question: string, fresh: WireResponse): WireResponse {
    const { clock, faults } = this.#context;
    const lag = faults.trigger('lagging-reads')?.delay;
    if ((lag === undefined && !faults.has('stale-answers')) || !/^(Describe|List|Get)/.test(call.action)) return fresh;
    for (const [key, { at }] of this.#recent) {
      if (clock.now() - at < (lag ?? STALE_FOR)) break;
      this.#recent.delete(key);
    }
    const earlier = this.#recent.get(question);
    if (earlier && (call.hasFault('lagging-reads') || call.hasFault('stale-answers'))) return earlier.response;
    this.#recent.delete(question);
    this.#recent.set(question, { at: clock.now(), response: fresh });
    return fresh;
  }
}
