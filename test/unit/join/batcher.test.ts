import { expect, it } from 'vitest';
import { SECOND, sleep } from '../../../shared/core/clock.ts';
import { createBatcher } from '../../../shared/nodes/commands/batcher.ts';
import { manualClock } from '../cloud/manual-clock.ts';

/** Sends entries that take these times to make, where a negative time ends in a failure. */
async function sendEntriesTaking(...times) {
  const clock = manualClock();
  const startedAt = clock.now();
  const sent = [];
  const send = async (_document, ids) => `command-${sent.push({ after: clock.now() - startedAt, ids })}`;
  const batcher = createBatcher({ send }, clock);
  async function make(time, index) {
    await sleep(clock, Math.abs(time));
    if (time < 0) throw new Error('no token');
    return { instanceId: `i-${index}`, attempt: 1, expiresAt: 0 };
  }
  const results = times.map((time, index) => batcher({ document: 'join', parameters: {} }, make(time, index)));
  const settled = Promise.all(results.map((result) => result.catch(({ message }) => message)));
  await clock.advance(60 * SECOND);
  return { sent, results: await settled };
}

it('a lone entry is sent as soon as it is made', async () => {
  expect((await sendEntriesTaking(30)).sent).toEqual([{ after: 30, ids: ['i-0'] }]);
});

it('entries that are made slowly share one command', async () => {
  expect((await sendEntriesTaking(900, 1800, 2700)).sent).toEqual([{ after: 2700, ids: ['i-0', 'i-1', 'i-2'] }]);
});

it('an entry that hangs holds up the others for a second', async () => {
  expect((await sendEntriesTaking(10, 9000)).sent).toEqual([
    { after: 1010, ids: ['i-0'] },
    { after: 9000, ids: ['i-1'] },
  ]);
});

it('an entry that cannot be made fails alone', async () => {
  expect(await sendEntriesTaking(10, -20)).toEqual({
    sent: [{ after: 20, ids: ['i-0'] }],
    results: ['command-1', 'no token'],
  });
});
