/** Compares two ways of doing one thing on a machine whose speed wanders. */

const [MIN_PAIRS, MAX_PAIRS] = [4, 12];
/** However wide the spread, a figure this far above its target fails. */
const MAX_ALLOWANCE = 1.12;
/** Student's t for 99% on one side, from MIN_PAIRS to MAX_PAIRS. */
const T_99 = [4.54, 3.75, 3.36, 3.14, 3, 2.9, 2.82, 2.76, 2.72];

const mean = (values) => values.reduce((sum, each) => sum + each, 0) / values.length;

/** The geometric mean of the pairs' ratios, and the factor by which chance alone may have moved it. */
function estimate(pairs) {
  const logs = pairs.map(({ measured, baseline }) => Math.log(measured.time / baseline.time));
  const centre = mean(logs);
  const standardError = Math.sqrt(mean(logs.map((each) => (each - centre) ** 2)) / (logs.length - 1));
  const t = T_99[Math.min(pairs.length, MAX_PAIRS) - MIN_PAIRS];
  return { ratio: Math.exp(centre), margin: Math.exp(t * standardError) };
}

/**
 * Runs the two side by side, each going first in turn, until the ratio is known well enough to judge it against the
 * target. `most` is the target with an allowance for the spread that was measured.
 */
export async function comparePaired({ measured, baseline, target, runs }) {
  const pairs = [];
  for (;;) {
    pairs.push(
      pairs.length % 2 === 0
        ? { baseline: await baseline(), measured: await measured() }
        : { measured: await measured(), baseline: await baseline() },
    );
    if (pairs.length < Math.max(runs, MIN_PAIRS)) continue;
    const { ratio, margin } = estimate(pairs);
    const isClear = ratio * margin <= target || (ratio <= target && margin <= MAX_ALLOWANCE);
    if (isClear || pairs.length >= MAX_PAIRS) return { pairs, ratio, most: target * Math.min(margin, MAX_ALLOWANCE) };
  }
}
