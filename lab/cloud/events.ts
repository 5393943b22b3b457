import { type Cancel, HOUR, MINUTE } from '../../shared/core/clock.ts';
import { ACCOUNT, arn, REGION } from './account.ts';
import type { Context } from './context.ts';
import { invalid, unsupported } from './errors.ts';
import { compilePattern, type Matcher } from './event-patterns.ts';
import { fromJson } from './properties.ts';

export interface CloudEvent {
  readonly version: '0';
  readonly id: string;
  readonly 'detail-type': string;
  readonly source: string;
  readonly account: string;
  readonly time: string;
  readonly region: string;
  readonly resources: readonly string[];
  readonly detail: Readonly<Record<string, unknown>>;
}

export interface EventEntry extends Pick<CloudEvent, 'source' | 'resources' | 'detail'> {
  readonly detailType: string;
}

export interface RuleDefinition {
  readonly EventPattern?: unknown;
  readonly ScheduleExpression?: string;
  readonly State?: string;
}

interface PublishedEvent {
  readonly event: CloudEvent;
  readonly rules: readonly string[];
  /** So far, summed over all rules. */
  deliveries: number;
}

interface Rule {
  readonly matches?: Matcher;
  readonly deliver: (event: CloudEvent) => void;
  cancelSchedule?: Cancel;
}

const MAX_HISTORY = 10_000;

export class Events {
  readonly #context: Context;
  readonly #rules = new Map<string, Rule>();
  readonly #history: PublishedEvent[] = [];

  constructor(context: Context) {
    this.#context = context;
  }

  putRule(name: string, definition: RuleDefinition, deliver: (event: CloudEvent) => void): void {
    const { EventPattern, ScheduleExpression, State = 'ENABLED' } = definition;
    if (!EventPattern && !ScheduleExpression) throw invalid(`Rule ${name} needs an EventPattern or ScheduleExpression`);
    if (State !== 'ENABLED' && State !== 'DISABLED') throw unsupported(`the rule state ${State}`);
    const rule: Rule = { matches: EventPattern ? compilePattern(fromJson(EventPattern)) : undefined, deliver };
    const period = ScheduleExpression ? periodOf(ScheduleExpression) : undefined;
    this.deleteRule(name);
    if (State === 'DISABLED') return;
    this.#rules.set(name, rule);
    if (period) this.#schedule(rule, arn('events', `rule/${name}`), period);
  }

  deleteRule(name: string): void {
    this.#rules.get(name)?.cancelSchedule?.();
    this.#rules.delete(name);
  }

  publish(entry: EventEntry): void {
    const event = this.#envelope(entry);
    const rules = [...this.#rules].filter(([, rule]) => rule.matches?.(event)).map(([name]) => name);
    const published = { event, rules, deliveries: 0 };
    if (this.#history.push(published) > MAX_HISTORY) this.#history.shift();
    for (const name of rules) this.#send(published, name);
  }

  /** The latest published events, oldest first. Firings of a schedule are not among them. */
  history(): readonly Readonly<PublishedEvent>[] {
    return [...this.#history];
  }

  #send(published: PublishedEvent, ruleName: string): void {
    const { clock, faults, random } = this.#context;
    if (faults.trigger('drop-events')) return;
    for (let copies = faults.trigger('repeat-events') ? 2 : 1; copies > 0; copies--) {
      const late = faults.trigger('delay-events');
      clock.after(late ? Math.floor(random() * late.delay) : 0, () => {
        const rule = this.#rules.get(ruleName);
        if (!rule) return;
        published.deliveries++;
        rule.deliver(published.event);
      });
    }
  }

  #schedule(rule: Rule, ruleArn: string, period: number): void {
    rule.cancelSchedule = this.#context.clock.after(period, () => {
      this.#schedule(rule, ruleArn, period);
      const tick = { source: 'aws.events', detailType: 'Scheduled Event', resources: [ruleArn], detail: {} };
      rule.deliver(this.#envelope(tick));
    });
  }

  #envelope({ source, detailType, resources, detail }: EventEntry): CloudEvent {
    const { clock, ids } = this.#context;
    return {
      version: '0',
      id: ids.uuid(),
      'detail-type': detailType,
      source,
      account: ACCOUNT,
      time: new Date(clock.now()).toISOString().replace(/\.\d+/, ''),
      region: REGION,
      resources,
      detail,
    };
  }
}

function periodOf(expression: string): number {
  const [, count = '', unit, plural] = /^rate\(([1-9]\d*) (minute|hour)(s?)\)$/.exec(expression) ?? [];
  if (!unit || (count === '1') === (plural === 's'))
    throw unsupported(`the schedule ${expression}; use a rate in minutes or hours`);
  return Number(count) * (unit === 'hour' ? HOUR : MINUTE);
}
