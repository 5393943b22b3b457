/** Control-plane nodes lose their power at a random moment, under clients that write as fast as they can. */
import { randomInt } from 'node:crypto';
import { setTimeout } from 'node:timers/promises';
import { expect, vi } from 'vitest';
import { eventually } from '../../support/lab.ts';
import { startFastWriters } from '../../support/workloads/fast-writers.ts';

/** A restore raises the revision by more than this. */
const BUMP = 1e5;

const soon = (assertion) => vi.waitFor(assertion, { timeout: 5 * 60_000, interval: 100 });

function untilVoting(lab, size) {
  return eventually(async () => {
    const { etcd, recovery } = await lab.status();
    expect(etcd.filter(({ isHealthy, isLearner }) => isHealthy && !isLearner)).toHaveLength(size);
    return { voters: etcd.map(({ name }) => name), epoch: recovery?.epoch ?? 0 };
  });
}

/** Kills the machines once writes are flowing, and returns the last write before that. */
export async function killWhileWriting(lab, writers, instanceIds) {
  const before = writers.writes.length;
  await soon(() => expect(writers.writes.length).toBeGreaterThan(before + 50));
  await setTimeout(randomInt(1500));
  const last = writers.writes.at(-1);
  await lab.ask('kill', { instanceIds });
  return last;
}

export function untilRestored(writers, last) {
  return soon(() => expect(writers.writes.at(-1).revision).toBeGreaterThan(last.revision + BUMP));
}

/** `disrupt` gets the writers, and the voters in a random order. It returns once the API takes writes again. */
export async function expectNoWriteLost(lab, disrupt) {
  const { voters, epoch } = await untilVoting(lab, 3);
  const shuffled = voters.map((name) => [Math.random(), name]).sort();
  const writers = startFastWriters(lab);
  try {
    await disrupt(
      writers,
      shuffled.map(([, name]) => name),
    );
  } finally {
    await writers.stop();
  }

  // The first API server can turn unready for a moment as the second member joins.
  expect(await eventually(() => writers.lost())).toEqual([]);
  const { recovery } = await lab.status();
  expect(recovery.epoch).toBeGreaterThan(epoch);
  expect(recovery.restored).toEqual({ at: expect.any(String), volumeIds: expect.any(Array) });
  console.log(`recovery ${recovery.epoch}: ${writers.writes.length} writes were acknowledged, and none is missing`);
  return recovery;
}

export function loseQuorum(lab, count) {
  return expectNoWriteLost(lab, async (writers, voters) =>
    untilRestored(writers, await killWhileWriting(lab, writers, voters.slice(0, count))),
  );
}
