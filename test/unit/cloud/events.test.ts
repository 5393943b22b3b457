import { describe, expect, it } from 'vitest';
import type { FaultInput } from '../../../lab/cloud/faults.ts';
import { MINUTE } from '../../../shared/core/clock.ts';
import { Account } from './account.ts';

async function deliver(names: string[], fault?: FaultInput) {
  const { cloud, clock } = new Account();
  const heard: unknown[] = [];
  const EventPattern = { source: ['test'], detail: { name: ['exact', { prefix: 'p' }] } };
  cloud.events.putRule('rule', { EventPattern }, ({ detail }) => heard.push(detail.name));
  if (fault) cloud.faults.add(fault);
  for (const name of names)
    cloud.events.publish({ source: 'test', detailType: 'Test', resources: [], detail: { name } });
  await clock.advance(MINUTE);
  return { heard, history: cloud.events.history() };
}

describe('events', () => {
  it('reach a rule by exact value or by prefix', async () => {
    const { heard, history } = await deliver(['exact', 'exactly', 'p1']);
    expect(heard).toEqual(['exact', 'p1']);
    expect(history.map(({ rules }) => rules)).toEqual([['rule'], [], ['rule']]);
  });

  it('can be dropped or repeated', async () => {
    expect(await deliver(['p'], { kind: 'drop-events' })).toMatchObject({ heard: [], history: [{ deliveries: 0 }] });
    expect((await deliver(['p'], { kind: 'repeat-events' })).heard).toEqual(['p', 'p']);
  });

  it('can be put out of order', async () => {
    const names = [...'12345678'].map((digit) => `p${digit}`);
    const { heard } = await deliver(names, { kind: 'delay-events', delay: MINUTE });
    expect(heard).not.toEqual(names);
    expect(heard.sort()).toEqual(names);
  });
});

describe('a rule', () => {
  it('fires once a period until it is deleted, whatever happens to events', async () => {
    const { cloud, clock } = new Account();
    const times: string[] = [];
    cloud.faults.add({ kind: 'drop-events' });
    cloud.events.putRule('tick', { ScheduleExpression: 'rate(2 minutes)' }, ({ time }) => times.push(time));
    await clock.advance(5 * MINUTE);
    cloud.events.deleteRule('tick');
    expect(times).toEqual(['2026-01-01T00:02:00Z', '2026-01-01T00:04:00Z']);
    expect(clock.pending()).toBe(0);
  });

  it.each([{ ScheduleExpression: 'rate(1 minutes)' }, { EventPattern: { id: [{ suffix: 'x' }] } }])(
    'is refused with %j',
    (rule) => {
      expect(() => new Account().cloud.events.putRule('odd', rule, () => {})).toThrow(/does not support/);
    },
  );
});
