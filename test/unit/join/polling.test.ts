import { expect, it } from 'vitest';
import { MINUTE, SECOND } from '../../../shared/core/clock.ts';
import { joiningMachines } from '../../../shared/nodes/join/machines.ts';
import { manualClock } from '../cloud/manual-clock.ts';

const COMMANDS = ['a', 'b', 'c', 'd', 'e'];

/** Each command has one instance of the same name. */
function anInvocation() {
  const clock = manualClock();
  const deadline = clock.now() + 10 * MINUTE;
  const [ended, asked] = [new Set(), []];
  async function invocations(ids) {
    asked.push(...ids);
    return ids.map((id) => ({ commandId: id, instanceId: id, status: ended.has(id) ? 'succeeded' : 'running' }));
  }
  const { endedScripts } = joiningMachines({ invocations }, {}, clock);
  let passes = 0;
  async function pass(changes = {}, after = 2 * SECOND, isWoken = passes++ === 0) {
    await clock.advance(after);
    const awaited = COMMANDS.map((id) => ({ instanceId: id, commandId: id, deadline, mayHaveSucceeded: true }));
    const found = await endedScripts(
      awaited.map((each) => ({ ...each, ...changes[each.commandId] })),
      isWoken,
    );
    return { asked: asked.splice(0).join(''), found: found.map(({ commandId }) => commandId).join('') };
  }
  return { ended, pass };
}

it("an invocation's first pass asks about every command, and later ones about one in turn", async () => {
  const { pass } = anInvocation();
  expect([await pass(), await pass(), await pass()].map(({ asked }) => asked)).toEqual(['abcde', 'a', 'b']);
});

it('five commands are not asked about again within a second', async () => {
  const { pass } = anInvocation();
  await pass();
  expect((await pass({}, SECOND)).asked).toBe('');
});

it('a pass that answers a wake-up asks about every command, however soon it comes', async () => {
  const { pass, ended } = anInvocation();
  await pass();
  ended.add('e');
  expect(await pass({}, 1, true)).toEqual({ asked: 'abcde', found: 'e' });
});

it('a pass goes on asking while scripts have ended', async () => {
  const { pass, ended } = anInvocation();
  await pass();
  ended.add('a').add('b');
  expect(await pass()).toEqual({ asked: 'abcd', found: 'ab' });
});

it('a command that cannot have succeeded is passed over, but for no more than 20 seconds', async () => {
  const { pass, ended } = anInvocation();
  await pass();
  ended.add('a');
  const unregistered = { a: { mayHaveSucceeded: false } };
  expect(await pass(unregistered, 19 * SECOND)).toEqual({ asked: 'b', found: '' });
  expect((await pass(unregistered)).found).toBe('a');
});

it('a command whose deadline has passed is asked about in every pass', async () => {
  const { pass } = anInvocation();
  await pass();
  const late = { d: { deadline: 0 }, e: { deadline: 0 } };
  expect([await pass(late), await pass(late)].map(({ asked }) => asked)).toEqual(['de', 'de']);
});

it('EC2 is asked about a machine until it shows its volumes, and then no more', async () => {
  const asked = [];
  async function machines(ids) {
    asked.push(...ids);
    const mounts = [{ volumeId: asked.length > 1 ? 'vol-1' : undefined }];
    return ids.map((id) => ({ id, state: 'running', cluster: 'shop', mounts }));
  }
  const { asLaunched } = joiningMachines({}, { machines }, manualClock());
  const answers = [await asLaunched(['a']), await asLaunched(['a']), await asLaunched(['a'])];
  expect(answers.map(([{ mounts }]) => mounts[0].volumeId)).toEqual([undefined, 'vol-1', 'vol-1']);
  expect(asked).toEqual(['a', 'a']);
});
