/** What the functions of a cluster at rest use, and what a month of that costs. */
import { setTimeout as sleep } from 'node:timers/promises';
import { DAY, MINUTE } from '../../shared/core/clock.ts';
import { DEFAULTS } from '../../shared/spec/defaults.ts';
import { inLab } from './lab.ts';
import { median, repeat, report } from './report.ts';

const SIZES = [10, 1000];
const MOST_DOLLARS = { 10: 2 };
const CONTROL_PLANES = 3;
const MINUTES_A_MONTH = (30 * DAY) / MINUTE;
/** Lambda on x86-64 in us-east-1, in dollars, without the free tier. */
const PRICES = { gigabyteSecond: 0.0000166667, invocation: 0.2 / 1e6 };

export async function benchIdle({ runs, workers: only }) {
  const figures = [];
  for (const workers of only ? [only] : SIZES.map((nodes) => nodes - CONTROL_PLANES)) {
    const nodes = workers + CONTROL_PLANES;
    const settings = {
      controlPlane: { size: CONTROL_PLANES },
      nodeGroups: { general: { minSize: 0, maxSize: workers } },
    };
    const minutes = await inLab('light', settings, async (lab) => {
      await lab.timeResize('general', workers);
      await lab.settled();
      await lab.untilAtRest();
      return repeat(runs, () => watchAnInterval(lab));
    });
    const typical = (name) => median(minutes.map((minute) => minute[name]));
    const dollars = typical('gigabyteSeconds') * PRICES.gigabyteSecond + typical('invocations') * PRICES.invocation;
    figures.push(
      {
        work: `${nodes} nodes at rest, functions a month`,
        value: dollars * MINUTES_A_MONTH,
        most: MOST_DOLLARS[nodes],
        unit: ' USD',
      },
      { work: '  passes a minute', value: typical('invocations') },
      { work: '  AWS calls a pass', value: typical('calls') / typical('invocations') },
      { work: '  GB-seconds a pass', value: typical('gigabyteSeconds') / typical('invocations') },
    );
  }
  return report(figures);
}

/** What an average minute uses. The schedule wakes each lane once a minute, and the interval holds one snapshot. */
export async function watchAnInterval(lab) {
  const interval = DEFAULTS.timers.backupInterval;
  const before = await lab.usage();
  await sleep(interval);
  const { calls, invocations, gigabyteSeconds } = await lab.usage(before);
  const used = { invocations, gigabyteSeconds, calls: Object.values(calls).reduce((sum, count) => sum + count, 0) };
  return Object.fromEntries(Object.entries(used).map(([name, total]) => [name, total / (interval / MINUTE)]));
}
