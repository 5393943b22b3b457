import { beforeAll, describe, expect, it } from 'vitest';
import { checkoutRoot } from '../../../lab/tools/paths.ts';
import { MINUTE, SECOND } from '../../../shared/core/clock.ts';
import { actionKinds, emptyCoverage, unreached } from '../coverage.ts';
import { withoutLease } from '../mutants/removed-safeguards.ts';
import { aCluster, WORKERS } from '../scenarios/support/cluster.ts';
import { derivedSeeds } from './derived-seeds.ts';
import { runSeed } from './run-seed.ts';

const FIXED = Array.from({ length: 20 }, (_, index) => index + 1);
const DERIVED = derivedSeeds(checkoutRoot, 10);

describe('a storm of faults', () => {
  beforeAll(() => console.log(`seeds derived from the source: ${DERIVED.join(' ')}`));

  it.each([...FIXED, ...DERIVED])('breaks no promise, and the cluster settles after it (seed %i)', async (seed) => {
    const { violation } = await runSeed(seed);
    expect(violation, `see why with: npm run simulate -- --seed ${seed}`).toBeUndefined();
  });

  it('replays exactly from its seed, whatever ran before', async () => {
    const timelineOf = async (seed: number) => (await runSeed(seed)).simulation.timeline.lines();
    const first = await timelineOf(17);
    expect(await timelineOf(19)).not.toEqual(first);
    expect(await timelineOf(17)).toEqual(first);
  });
});

describe('the lease', () => {
  it('is what keeps two invocations from undoing each other', async () => {
    const simulation = await aCluster({ alter: withoutLease });
    simulation.scale(1);
    await simulation.until('it is being prepared', () => simulation.hosts.of(WORKERS)[0]?.machine.runs.length);
    // The first invocation stalls just before a write, for less than a lease lasts, while a second finishes the join.
    const end = simulation.wire.intercept(({ name, process }) => {
      if (name !== 'ssm.SendCommand') return undefined;
      end();
      process.freeze(15 * SECOND);
      simulation.functions.wake('join');
      return undefined;
    });
    await expect(simulation.runFor(3 * MINUTE)).rejects.toThrow(/was deleted before it was used|taken up again/);
  });
});

describe('the report of what was never reached', () => {
  it('knows every action that a run takes', async () => {
    const { reached } = (await runSeed(1)).simulation;
    expect(actionKinds()).toEqual(expect.arrayContaining([...reached.actions, 'protect', 'unprotect']));
    expect(unreached(reached).actions).toHaveLength(actionKinds().length - reached.actions.size);
    expect(unreached(emptyCoverage()).waits).toContain('last-voter');
  });
});
