import { SECOND } from '../../core/clock.ts';
import type { LaneName } from '../../core/names.ts';
import { waitRuleOf } from '../../core/wait-reasons.ts';
import type { ReportedWait } from '../../store/table/reports.ts';
import type { Invocation } from '../lane.ts';
import type { PassOutcome } from '../pass.ts';
import type { Sample } from './metrics.ts';

/** A busy lane makes ten passes a second, and CloudWatch keeps one value a minute. */
const GAUGE_INTERVAL = 30 * SECOND;

type MeasurePass = (cluster: string, outcome: PassOutcome, overdue: readonly ReportedWait[]) => void;

/** Publishes a pass's own metrics at once, and the gauges once every GAUGE_INTERVAL. */
export function passMeasurer(
  lane: LaneName,
  { clock, log, meter }: Pick<Invocation<unknown>, 'clock' | 'log' | 'meter'>,
): MeasurePass {
  let gaugedAt = Number.NEGATIVE_INFINITY;

  return (cluster, outcome, overdue) => {
    const { actions, succeeded, waits, gauges } = outcome;
    const now = clock.now();
    log.debug('pass', { actions: actions.length, waits: waits.length });
    const samples = [...outcome.samples];
    if (succeeded.length < actions.length) {
      samples.push({ name: 'FailedActions', value: actions.length - succeeded.length });
    }
    if (now - gaugedAt >= GAUGE_INTERVAL) {
      gaugedAt = now;
      samples.push({ name: 'Heartbeat', dimensions: { Lane: lane }, value: 1 }, ...gauges);
      samples.push(...raiseAlarms(overdue));
    }
    if (samples.length > 0) meter(cluster, samples);
  };

  function raiseAlarms(overdue: readonly ReportedWait[]): Sample[] {
    return [...Map.groupBy(overdue, ({ reason }) => waitRuleOf(reason).alarm)].map(([alarm, waits]) => {
      const [first] = waits;
      log.warn(`overdue: ${first?.detail}`, { subject: first?.subject, reason: first?.reason, alarm });
      return { name: 'OverdueWaits', dimensions: { Alarm: alarm }, value: waits.length };
    });
  }
}
