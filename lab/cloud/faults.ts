import { z } from 'zod';

const rate = z.number().min(0).max(1).default(1);
const delay = z.number().min(0);
const zone = z.string().optional();
const onCalls = { rate, action: z.string().optional() };

/** Durations are in milliseconds. */
export const faultSchema = z.discriminatedUnion('kind', [
  z.strictObject({ kind: z.literal('drop-events'), rate }),
  z.strictObject({ kind: z.literal('repeat-events'), rate }),
  z.strictObject({ kind: z.literal('delay-events'), rate, delay }),
  z.strictObject({ kind: z.literal('throttle'), ...onCalls }),
  z.strictObject({ kind: z.literal('rate-limit'), perSecond: z.number().positive(), burst: z.int().min(1).default(1) }),
  z.strictObject({ kind: z.literal('slow-calls'), rate, delay }),
  z.strictObject({ kind: z.literal('lose-answers'), ...onCalls }),
  z.strictObject({ kind: z.literal('stale-answers'), ...onCalls }),
  z.strictObject({ kind: z.literal('lagging-reads'), delay }),
  z.strictObject({ kind: z.literal('short-answers'), ...onCalls }),
  z.strictObject({ kind: z.literal('small-pages'), ...onCalls }),
  z.strictObject({
    kind: z.literal('slow-agent'),
    delay,
    group: z.string().optional(),
    count: z.int().min(1).optional(),
  }),
  z.strictObject({ kind: z.literal('broken-image'), image: z.string() }),
  z.strictObject({ kind: z.literal('late-commands'), rate, delay }),
  z.strictObject({ kind: z.literal('repeat-commands'), rate }),
  z.strictObject({ kind: z.literal('slow-targets'), delay }),
  z.strictObject({ kind: z.literal('no-hook-after-abandon') }),
  z.strictObject({ kind: z.literal('cancel-launches') }),
  z.strictObject({ kind: z.literal('no-hook-after-standby') }),
  z.strictObject({ kind: z.literal('standby-fills-maximum') }),
  z.strictObject({ kind: z.literal('metadata-tags') }),
  z.strictObject({ kind: z.literal('free-plan') }),
  z.strictObject({ kind: z.literal('region-down'), region: z.string() }),
  z.strictObject({ kind: z.literal('no-capacity'), zone }),
  z.strictObject({ kind: z.literal('ebs-outage'), zone }),
  z.strictObject({ kind: z.literal('stuck-snapshots'), zone }),
  z.strictObject({ kind: z.literal('failed-snapshots'), zone, rate }),
]);

export type Fault = z.output<typeof faultSchema>;
export type FaultInput = z.input<typeof faultSchema>;
export type FaultKind = Fault['kind'];
type FaultOf<Kind extends FaultKind> = Extract<Fault, { kind: Kind }>;

type FaultScope = Partial<Record<'action' | 'group' | 'zone' | 'image', string>>;

export const FAULT_DESCRIPTIONS: Readonly<Record<FaultKind, string>> = {
  'drop-events': 'events are not delivered; schedules still fire',
  'repeat-events': 'events are delivered twice',
  'delay-events': 'events arrive up to the delay late, and so out of order',
  throttle: 'calls are refused as too frequent',
  'rate-limit': 'Auto Scaling, EC2, Run Command and ELB each refuse calls beyond a rate',
  'slow-calls': 'calls of functions reach AWS only after the delay',
  'lose-answers': 'calls take effect, and then answer with a server error',
  'stale-answers': 'reads repeat an answer from a few seconds ago',
  'lagging-reads':
    "Secrets Manager, a role's policies, and repeated reads of other services show a change only after the delay",
  'short-answers': 'EC2 and Run Command reads leave items out',
  'small-pages': 'lists come in short or empty pages',
  'slow-agent': 'the agent of a new instance comes online only after the delay',
  'broken-image': 'machines of the image boot no further than their network: their agent never starts',
  'late-commands': 'commands reach their instance only after the delay',
  'repeat-commands': 'commands run their script twice',
  'slow-targets': 'new load balancer targets get no traffic until after the delay',
  'no-hook-after-abandon': 'an abandoned launch terminates without its terminate hook',
  'cancel-launches': 'an instance that is still launching can be terminated, or be chosen in a scale-in',
  'no-hook-after-standby': 'an instance on Standby terminates without its terminate hook',
  'standby-fills-maximum': "instances on Standby count towards their group's maximum",
  'metadata-tags': "tags in instance metadata are on by default, so that a tag's key can hold no slash",
  'free-plan': 'only the instance types of the Free Tier can be launched',
  'region-down': 'no call to the region is answered, and replication to it stays pending',
  'no-capacity': 'no instance can be launched or started in the zone, or in any',
  'ebs-outage': 'calls that change or snapshot a volume of the zone, or of any, fail, and what has begun does not end',
  'stuck-snapshots': 'snapshots of the volumes of the zone, or of any, stay pending',
  'failed-snapshots': 'snapshots of the volumes of the zone, or of any, end in the state error',
};

export class Faults {
  readonly #random: () => number;
  #faults: Fault[] = [];

  constructor(random: () => number) {
    this.#random = random;
  }

  add(fault: FaultInput): void {
    this.#faults.push(faultSchema.parse(fault));
  }

  clear(kind?: FaultKind): void {
    this.#faults = kind ? this.#faults.filter((fault) => fault.kind !== kind) : [];
  }

  list(): Fault[] {
    return this.#faults.map((fault) => ({ ...fault }));
  }

  has(kind: FaultKind): boolean {
    return this.#faults.some((fault) => fault.kind === kind);
  }

  /** The fault of this kind that applies now, if any. Each call draws a random number and uses up one of `count`. */
  trigger<Kind extends FaultKind>(kind: Kind, on: FaultScope = {}): FaultOf<Kind> | undefined {
    const applied = this.#faults.find(
      (fault) =>
        fault.kind === kind &&
        (!('action' in fault && fault.action) || fault.action === on.action) &&
        (!('group' in fault && fault.group) || fault.group === on.group) &&
        (!('zone' in fault && fault.zone) || fault.zone === on.zone) &&
        (!('image' in fault) || fault.image === on.image) &&
        (!('rate' in fault) || this.#random() < fault.rate),
    );
    if (applied?.kind === 'slow-agent' && applied.count !== undefined && --applied.count === 0) {
      this.#faults = this.#faults.filter((fault) => fault !== applied);
    }
    return applied as FaultOf<Kind> | undefined;
  }
}
