import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { noticesIn } from '../../../functions/reconcile/interruptions/notices.ts';
import { INSTANCE_ID_PATTERN } from '../../../shared/core/names.ts';

const ID = 'i-0123456789abcdef0';
const time = '2030-01-01T00:00:00Z';
const at = Date.parse(time);
const spot = {
  source: 'aws.ec2',
  'detail-type': 'EC2 Spot Instance Interruption Warning',
  time,
  detail: { 'instance-id': ID },
};
const rebalance = { ...spot, 'detail-type': 'EC2 Instance Rebalance Recommendation' };
const health = {
  source: 'aws.health',
  'detail-type': 'AWS Health Event',
  time,
  resources: [ID, 'vol-0123456789abcdef0'],
  detail: {
    service: 'EC2',
    eventTypeCategory: 'scheduledChange',
    eventTypeCode: 'RETIREMENT',
    startTime: 'Wed, 02 Jan 2030 00:00:00 GMT',
    affectedEntities: [{ entityValue: ID }],
  },
};
const read = (event) => noticesIn(JSON.stringify(event));

describe('a message', () => {
  it('gives the time at which AWS will act', () => {
    expect(read(spot)).toEqual([{ instanceId: ID, kind: 'spot-warning', at, dueAt: at + 120_000 }]);
    expect(read(rebalance)).toEqual([{ instanceId: ID, kind: 'rebalance', at }]);
    expect(read(health)).toEqual([
      { instanceId: ID, kind: 'scheduled-event', at, dueAt: at + 86_400_000, code: 'RETIREMENT' },
    ]);
  });

  it.each([{ statusCode: 'unheard-of' }, { service: 'RDS' }, { eventTypeCategory: 'issue' }])(
    'from AWS Health is no notice with %j',
    (change) => {
      expect(read({ ...health, detail: { ...health.detail, ...change } })).toEqual([]);
    },
  );

  it('of any other kind only wakes the lane', () => {
    for (const event of [{}, null, { ...spot, source: 'somebody' }]) expect(read(event)).toBeUndefined();
  });

  it('yields valid notices or none, however it is damaged', () => {
    const damage = (object) =>
      fc
        .tuple(fc.constantFrom(...Object.keys(object)), fc.option(fc.jsonValue(), { nil: undefined }))
        .map(([key, value]) => ({ ...object, [key]: value }));
    const damaged = fc.constantFrom(spot, rebalance, health).chain((event) =>
      fc.oneof(
        damage(event),
        damage(event.detail).map((detail) => ({ ...event, detail })),
      ),
    );
    const bodies = fc.oneof(damaged.map(JSON.stringify), fc.json(), fc.string());
    let survivors = 0;
    const isValid = fc.property(bodies, (body) => {
      for (const { instanceId, at, dueAt = 0 } of noticesIn(body) ?? []) {
        expect(instanceId).toMatch(INSTANCE_ID_PATTERN);
        expect(() => new Date(at + dueAt).toISOString()).not.toThrow();
        survivors++;
      }
    });
    fc.assert(isValid, { seed: 1, numRuns: 2000 });
    expect(survivors).toBeGreaterThan(0);
  });
});
