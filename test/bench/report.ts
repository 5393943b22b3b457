import Table from 'cli-table3';
import { SECOND } from '../../shared/core/clock.ts';

export const seconds = (time) => `${(time / SECOND).toFixed(1)} s`;

export function median(values) {
  const sorted = values.toSorted((a, b) => a - b);
  return (sorted[Math.floor((sorted.length - 1) / 2)] + sorted[Math.floor(sorted.length / 2)]) / 2;
}

/** The median of some times, and their range when there are several. */
export function spread(times, format = seconds) {
  const range = times.length > 1 ? ` (${format(Math.min(...times))} to ${format(Math.max(...times))})` : '';
  return `${format(median(times))}${range}`;
}

/** The part of a figure that compares some times with their baseline's. */
export function ratio(times, baseline, format = seconds) {
  const value = median(times) / median(baseline);
  return { measured: spread(times, format), baseline: spread(baseline, format), value, unit: '×' };
}

export async function repeat(runs, work) {
  const results = [];
  for (let run = 0; run < runs; run++) results.push(await work());
  return results;
}

/** Prints the figures, and returns whether each is within its `most`, where it has one. */
export function report(figures) {
  const head = ['Work', 'Measured', 'Baseline', 'Figure', 'Target'];
  const table = new Table({ head, style: { head: [], border: [], compact: true } });
  const isMissed = ({ value, most }) => most !== undefined && !(value <= most);
  for (const figure of figures) {
    const { work, measured = '', baseline = '', value, most, unit = '' } = figure;
    const target = most === undefined ? '' : `at most ${most}${unit}${isMissed(figure) ? ': MISSED' : ''}`;
    table.push([work, measured, baseline, value === undefined ? '' : `${Number(value.toFixed(2))}${unit}`, target]);
  }
  console.log(table.toString());
  return !figures.some(isMissed);
}
