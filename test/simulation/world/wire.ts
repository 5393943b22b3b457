/** Every call that a function makes goes through here, where it takes time, can fail, and is seen by the checks. */
import type { WithTimeout } from '../../../shared/clients/timeout.ts';
import type { Clock } from '../../../shared/core/clock.ts';
import { forbid } from '../kubernetes/forbidden.ts';
import type { Process } from './lambda/process.ts';
import type { Rng } from './rng.ts';

export interface Call {
  readonly process: Process;
  readonly service: string;
  /** Like `kubernetes.deleteNode` or `autoscaling.CompleteLifecycleAction`. */
  readonly name: string;
  readonly isWrite: boolean;
  readonly args: readonly unknown[];
}

/** `refused`, `forbidden` and `unanswered` have no effect; `answer-lost` has. Only Kubernetes forbids. */
export type CallFault =
  'refused' | 'forbidden' | 'unanswered' | 'answer-lost' | 'slow' | 'killed-before' | 'killed-after';

export type Interceptor = (call: Call) => CallFault | undefined;

export interface Wire {
  send<T>(call: Call, effect: () => T | Promise<T>): Promise<T>;
  /** Returns a function that ends the interception. */
  intercept(interceptor: Interceptor): () => void;
  /** The listener sees each write as it arrives, before it has had its effect. */
  onWrite(witness: (call: Call) => void): void;
  /** Reports each call that is intercepted. */
  onFault(listener: (call: Call, fate: CallFault) => void): void;
  /** How many steps have only taken a read to its service, or an answer back. Those change nothing in the world. */
  idleSteps(): number;
}

export function createWire(clock: Clock, rng: Rng, onFault: (call: Call, fate: CallFault) => void): Wire {
  const fateListeners = [onFault];
  const interceptors = new Set<Interceptor>();
  const witnesses: ((call: Call) => void)[] = [];
  let idleSteps = 0;

  function fateOf(call: Call): CallFault | undefined {
    for (const interceptor of interceptors) {
      const fate = interceptor(call);
      if (!fate) continue;
      for (const listener of fateListeners) listener(call, fate);
      return fate;
    }
    return undefined;
  }

  async function arrive<T>(call: Call, fate: CallFault | undefined, effect: () => T | Promise<T>): Promise<T> {
    if (fate === 'refused') throw reset();
    if (fate === 'forbidden') return forbid(call.name) as T;
    if (call.isWrite) for (const witness of witnesses) witness(call);
    else idleSteps++;
    const answer = await effect();
    if (fate === 'answer-lost') throw reset();
    return answer;
  }

  return {
    send(call, effect) {
      const { process } = call;
      return new Promise((resolve, reject) => {
        const fate = process.isAlive() ? fateOf(call) : 'unanswered';
        if (fate === 'killed-before') return process.kill();
        if (fate === 'unanswered') return;
        const answer = (settle: () => void): void => {
          function deliver(): void {
            idleSteps++;
            settle();
          }
          if (fate === 'killed-after') process.kill();
          else process.clock.after(fate === 'slow' ? rng.between(1000, 12_000) : rng.between(2, 30), deliver);
        };
        // On the world's clock, since a request that has left still arrives when its sender dies.
        clock.after(rng.between(2, 30), () =>
          arrive(call, fate, effect).then(
            (value) => answer(() => resolve(value)),
            (error) => answer(() => reject(error)),
          ),
        );
      });
    },
    intercept(interceptor) {
      interceptors.add(interceptor);
      return () => interceptors.delete(interceptor);
    },
    onWrite: (witness) => witnesses.push(witness),
    onFault: (listener) => fateListeners.push(listener),
    idleSteps: () => idleSteps,
  };
}

/** The SDK knows this code, and tries again. */
function reset(): Error {
  return Object.assign(new Error('connection reset'), { code: 'ECONNRESET' });
}

export interface Caller {
  readonly wire: Wire;
  readonly process: Process;
  readonly withTimeout: WithTimeout;
}

/** An in-memory service as a function sees it: over the wire, and with the real adapter's timeout. */
export function remote<Service extends object>(
  { wire, process, withTimeout }: Caller,
  service: string,
  methods: Service,
  options: { readonly writes: readonly (keyof Service)[]; readonly readLimit?: number; readonly limit?: number },
): Service {
  return new Proxy(methods, {
    get: (_target, method: string & keyof Service) => {
      const isWrite = options.writes.includes(method);
      const run = methods[method] as (...args: unknown[]) => unknown;
      return (...args: unknown[]) => {
        const call = { process, service, name: `${service}.${method}`, isWrite, args };
        return withTimeout(() => wire.send(call, () => run(...args)), isWrite ? options.limit : options.readLimit);
      };
    },
  });
}
