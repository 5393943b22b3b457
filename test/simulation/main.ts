/** `npm run simulate`: many seeds in search of a violation, or one seed with its timeline. */
import { availableParallelism } from 'node:os';
import { Command, InvalidArgumentError } from 'commander';
import { runSeed } from './chaos/run-seed.ts';
import { unreached } from './coverage.ts';
import { search } from './search.ts';

const PROGRESS_INTERVAL = 100;

function wholeNumber(text: string): number {
  if (!/^[1-9]\d{0,8}$/.test(text)) throw new InvalidArgumentError('Use a whole number from 1 up.');
  return Number(text);
}

async function replay(seed: number): Promise<boolean> {
  const { simulation, violation } = await runSeed(seed);
  console.log(simulation.timeline.lines().join('\n'));
  console.log(`\nseed ${seed}: ${violation ?? 'no violation'}`);
  return !violation;
}

async function report(range: { from: number; seeds: number; threads: number }): Promise<boolean> {
  const { from, seeds } = range;
  const { reached, failed } = await search({
    ...range,
    onSeed({ seed, violation }, { done, reached }) {
      if (violation) console.log(`seed ${seed}: ${violation}`);
      if (done % PROGRESS_INTERVAL !== 0 || done === seeds) return;
      const missing = Object.values(unreached(reached)).flat();
      console.log(`${done} of ${seeds} seeds; not yet reached: ${missing.join(', ') || 'none'}`);
    },
  });
  const { actions, waits } = unreached(reached);
  console.log(`${seeds} seeds from ${from} in ${Math.round(process.uptime())} s: ${failed.length} with a violation`);
  console.log(`actions never reached: ${actions.join(', ') || 'none'}`);
  console.log(`wait reasons never reached: ${waits.join(', ') || 'none'}`);
  if (failed.length > 0) console.log(`see why with: npm run simulate -- --seed ${Math.min(...failed)}`);
  return failed.length === 0;
}

const options = new Command('npm run simulate --')
  .option('--seeds <count>', 'how many seeds to run', wholeNumber, 100)
  .option('--from <seed>', 'the first of them', wholeNumber, 1)
  .option('--threads <count>', 'how many run at once', wholeNumber, availableParallelism())
  .option('--seed <seed>', 'replay one seed and print its timeline', wholeNumber)
  .parse()
  .opts<{ seeds: number; from: number; threads: number; seed?: number }>();

const hasPassed = await (options.seed ? replay(options.seed) : report(options));
process.exitCode = hasPassed ? 0 : 1;
