import { describe, expect, it } from 'vitest';
import {
  rebalanceRecommendation,
  retirement,
  spotWarning,
  stateChange,
} from '../../../lab/cloud/ec2/instance-events.ts';
import { compilePattern } from '../../../lab/cloud/event-patterns.ts';
import { inspect, stackOf } from '../stack.ts';

const nodeGroups = { cheap: { capacityType: 'spot' }, steady: { instanceTypes: ['m7i.large', 'm6i.large'] } };
const { ofType } = inspect(stackOf({ nodeGroups }));

describe('a worker group', () => {
  it('is all Spot when it asks to be, even with one instance type, and otherwise has none', () => {
    const distributionOf = (name) => ofType('AutoScalingGroup', name)[0].MixedInstancesPolicy.InstancesDistribution;
    expect(distributionOf(/cheap/)).toEqual({
      OnDemandPercentageAboveBaseCapacity: 0,
      SpotAllocationStrategy: 'price-capacity-optimized',
    });
    expect(distributionOf(/steady/)).toBeUndefined();
  });
});

describe("the reconcile lane's rules", () => {
  it('match each kind of notice, and not a change of state', () => {
    const patterns = ofType('Events::Rule')
      .filter(({ Targets }) => JSON.stringify(Targets).includes('reconcileQueue'))
      .flatMap(({ EventPattern }) =>
        EventPattern?.resources || EventPattern?.detail?.['document-name'] ? [] : (EventPattern ?? []),
      )
      .map(compilePattern);
    const instance = { id: 'i-0123456789abcdef0', zone: 'us-east-1a', state: 'stopped' };
    const events = [spotWarning, rebalanceRecommendation, retirement, stateChange].map((make) =>
      make(instance, { id: 'x', now: 0, at: 0 }),
    );
    const isMatched = (event) => patterns.some((matches) => matches({ ...event, 'detail-type': event.detailType }));
    expect(events.map(isMatched)).toEqual([true, true, true, false]);
  });
});
