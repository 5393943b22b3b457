import { expect, it } from 'vitest';
import { watchingMemory } from '../../../shared/controller/metrics/memory.ts';
import { MINUTE, SECOND } from '../../../shared/core/clock.ts';
import { manualClock } from '../cloud/manual-clock.ts';

function anInvocation(used) {
  const [clock, samples, lines] = [manualClock(), [], []];
  const meter = (cluster, sent) => samples.push(...sent.map((each) => ({ ...each, cluster })));
  const watch = { cluster: 'demo', limit: 1000, used, clock, meter, log: { warn: (line) => lines.push(line) } };
  const work = Promise.withResolvers();
  return { clock, samples, lines, work, result: watchingMemory(watch, () => work.promise) };
}

it('a function with memory to spare sends nothing, and leaves no timer', async () => {
  const { clock, samples, work, result } = anInvocation(() => 799);
  await clock.advance(SECOND);
  work.resolve('answer');

  expect(await result).toBe('answer');
  expect([samples, clock.pending()]).toEqual([[], 0]);
});

it('a function that nears its limit says so in mid-pass, and then once a minute', async () => {
  let used = 100;
  const { clock, samples, lines } = anInvocation(() => used);
  await clock.advance(SECOND);
  used = 800;
  await clock.advance(SECOND);

  expect(samples).toEqual([{ cluster: 'demo', name: 'FunctionMemoryUsed', value: 80 }]);
  await clock.advance(MINUTE);
  expect(lines).toEqual(Array(2).fill('this function uses 800 of its 1000 MB: raise functionMemory'));
});

it('an invocation that fails before the first check is reported too', async () => {
  const { samples, work, result } = anInvocation(() => 950);
  work.reject(new Error('failed'));

  await expect(result).rejects.toThrow('failed');
  expect(samples).toMatchObject([{ name: 'FunctionMemoryUsed', value: 95 }]);
});
