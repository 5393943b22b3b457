/** CloudWatch, as far as Muster's alarms need it: the template's own alarms, over what the lanes have published. */

import { NAMESPACE } from '../../../../shared/controller/metrics/metrics.ts';
import { SECOND } from '../../../../shared/core/clock.ts';
import { inspect, stackOf } from '../../../infra/stack.ts';
import type { World } from '../world.ts';

const STATISTICS = {
  Sum: (values) => values.reduce((sum, value) => sum + value),
  Minimum: (values) => Math.min(...values),
  Maximum: (values) => Math.max(...values),
};
const COMPARISONS = {
  LessThanThreshold: (value, threshold) => value < threshold,
  GreaterThanOrEqualToThreshold: (value, threshold) => value >= threshold,
};

export function alarmsOf(settings = {}) {
  const alarms = inspect(stackOf(settings)).ofType('CloudWatch::Alarm');
  const nameOf = ({ AlarmName }) => AlarmName.replace('muster-demo-', '');
  return {
    names: alarms.map(nameOf),
    raised: ({ samples, clock }: Pick<World, 'samples' | 'clock'>, at = clock.now()): string[] =>
      alarms.filter((alarm) => isRaised(alarm, samples, at)).map(nameOf),
  };
}

function isRaised(alarm, samples: World['samples'], at: number): boolean {
  const { Period, EvaluationPeriods, Statistic, ComparisonOperator, Threshold, TreatMissingData } = alarm;
  const series = samples.filter((sample) => isOf(alarm, sample));
  return Array.from({ length: EvaluationPeriods }).every((_, back) => {
    const end = at - back * Period * SECOND;
    const values = series.filter(({ at }) => at > end - Period * SECOND && at <= end).map(({ value }) => value);
    if (values.length === 0) return TreatMissingData === 'breaching';
    return COMPARISONS[ComparisonOperator](STATISTICS[Statistic](values), Threshold);
  });
}

/** Two series are the same only if all their dimensions are. */
function isOf({ Namespace, MetricName, Dimensions }, { name, cluster, dimensions }: World['samples'][number]): boolean {
  if (Namespace !== NAMESPACE || MetricName !== name) return false;
  const own = { Cluster: cluster, ...dimensions };
  return Dimensions.length === Object.keys(own).length && Dimensions.every(({ Name, Value }) => own[Name] === Value);
}
