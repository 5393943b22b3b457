import { expect, it } from 'vitest';
import { comparePaired } from '../bench/statistics/paired.ts';
import { seededRng } from '../simulation/world/rng.ts';

/** The share of 500 benchmarks that fail, on a machine whose times vary by a fifth each way and that keeps slowing. */
async function shareFailing(trueRatio) {
  const rng = seededRng(1, 'times');
  let failed = 0;
  for (let trial = 0; trial < 500; trial++) {
    let slowness = 1;
    const taking = (time) => async () => {
      slowness *= 1.03;
      return { time: time * slowness * (0.8 + 0.4 * rng.next()) };
    };
    const { ratio, most } = await comparePaired({
      measured: taking(trueRatio),
      baseline: taking(1),
      target: 1,
      runs: 3,
    });
    if (ratio > most) failed++;
  }
  return failed / 500;
}

it('a paired benchmark seldom fails a draw', async () => {
  expect(await shareFailing(1)).toBeLessThan(0.02);
});

it('a paired benchmark fails what is a quarter slower', async () => {
  expect(await shareFailing(1.25)).toBeGreaterThan(0.97);
});
