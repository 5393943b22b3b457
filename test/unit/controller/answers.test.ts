import { expect, it } from 'vitest';
import { createAnswers } from '../../../shared/controller/cache/answers.ts';
import { SECOND } from '../../../shared/core/clock.ts';

it.each([
  { when: 'soon after', after: 4 * SECOND, isReused: true },
  { when: 'five seconds after it was asked for', after: 5 * SECOND },
  { when: 'within a second in a small cluster', isLarge: false, after: 900, isReused: true },
  { when: 'after a second in a small cluster', isLarge: false, after: SECOND },
  { when: 'after twenty times as long as it took', took: 10, after: 200 },
  { when: 'for other instances', key: 'others' },
  { when: 'once the lane is woken', isWoken: true },
])("AWS's answer $when is reused: $isReused", async (row) => {
  const { isLarge = true, took = 500, after = took, key = 'ids', isWoken, isReused } = row;
  let now = 0;
  const answers = createAnswers({ now: () => now }, () => isLarge);
  await answers.reuse('EC2', 'ids', async () => {
    now = took;
    return 'first';
  });
  now = after;
  if (isWoken) answers.forget();
  expect(await answers.reuse('EC2', key, async () => 'second')).toBe(isReused ? 'first' : 'second');
});
