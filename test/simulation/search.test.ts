import { describe, expect, it } from 'vitest';
import { runSeed } from './chaos/run-seed.ts';
import { search } from './search.ts';

describe('a search on several threads', () => {
  it('runs each seed once, and adds up what they reached', async () => {
    const ran = [];
    const findings = await search({ from: 17, seeds: 3, threads: 2, onSeed: ({ seed }) => ran.push(seed) });

    const alone = [];
    for (const seed of [17, 18, 19]) alone.push((await runSeed(seed)).simulation.reached);
    const allOf = (name) => new Set(alone.flatMap((reached) => [...reached[name]]));
    expect(ran.toSorted()).toEqual([17, 18, 19]);
    expect(findings).toEqual({ done: 3, failed: [], reached: { actions: allOf('actions'), waits: allOf('waits') } });
  });
});
