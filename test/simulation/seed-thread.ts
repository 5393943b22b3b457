/** A thread of a search: runs each seed that it is sent, and posts the result. */
import { parentPort } from 'node:worker_threads';
import { runSeed } from './chaos/run-seed.ts';
import { emptyCoverage } from './coverage.ts';

parentPort?.on('message', async (seed: number) => {
  const outcome = await runSeed(seed).then(
    ({ simulation, violation }) => ({ reached: simulation.reached, violation }),
    // A fault in the simulation itself fails its seed, and the search goes on.
    (error) => ({ reached: emptyCoverage(), violation: String(error) }),
  );
  parentPort?.postMessage(outcome);
});
