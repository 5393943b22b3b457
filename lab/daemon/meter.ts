/** What the functions have used since the lab started, as a bill would count it. */
import { SECOND, systemClock } from '../../shared/core/clock.ts';
import type { CallRecord } from '../cloud/cloud.ts';
import type { InvocationStats } from '../lambda/functions.ts';
import type { Moto } from '../services/moto.ts';

interface FunctionUsage {
  readonly invocations: number;
  readonly gigabyteSeconds: number;
  /** The most that any of its processes held, in MB. */
  readonly peakMemory: number;
}

export interface Usage {
  /** By `service:Action`, and `service:Action:Code` for those that were refused. */
  readonly calls: Readonly<Record<string, number>>;
  /** When each of those was last made. */
  readonly calledAt: Readonly<Record<string, number>>;
  /** By label, of the invocations that have ended. */
  readonly functions: Readonly<Record<string, FunctionUsage>>;
  /** Invocations that have not. */
  readonly running: number;
}

export interface Meter {
  countCall(call: Omit<CallRecord, 'caller'>): void;
  countInvocation(invoked: InvocationStats): void;
  read(): Omit<Usage, 'running'>;
}

export function createMeter(): Meter {
  const calls: Record<string, number> = {};
  const calledAt: Record<string, number> = {};
  const functions: Record<string, FunctionUsage> = {};
  return {
    read: () => ({ calls, calledAt, functions }),
    countCall({ service, action, error }) {
      const name = `${service}:${action}${error ? `:${error.code}` : ''}`;
      calls[name] = (calls[name] ?? 0) + 1;
      calledAt[name] = systemClock.now();
    },
    countInvocation({ config: { label, memorySize }, duration, peakMemory }) {
      const before = functions[label] ?? { invocations: 0, gigabyteSeconds: 0, peakMemory: 0 };
      functions[label] = {
        invocations: before.invocations + 1,
        gigabyteSeconds: before.gigabyteSeconds + (duration / SECOND) * (memorySize / 1024),
        peakMemory: Math.max(before.peakMemory, peakMemory),
      };
    },
  };
}

/** The lab's own use of moto does not go through `send`. */
export function metered(moto: Moto, meter: Meter): Moto {
  return {
    ...moto,
    send(service, action, body, region) {
      meter.countCall({ service, action });
      return moto.send(service, action, body, region);
    },
  };
}
