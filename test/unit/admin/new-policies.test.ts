import { expect, it } from 'vitest';
import { publishSpec } from '../../../functions/admin/resources.ts';
import { SECOND } from '../../../shared/core/clock.ts';
import { aSpec } from '../a-spec.ts';

/** Every call is denied until the policy has taken effect. Returns the calls that went through. */
async function create(effectiveAt) {
  let [now, secret] = [0, undefined];
  const taken = [];
  async function send({ constructor: { name }, input }) {
    if (now < effectiveAt) throw Object.assign(new Error('not authorized'), { name: 'AccessDeniedException' });
    taken.push(name);
    if (name === 'PutSecretValueCommand') secret = input;
    if (name !== 'GetSecretValueCommand') return {};
    return secret ?? Promise.reject(Object.assign(new Error('no version'), { name: 'ResourceNotFoundException' }));
  }
  function after(delay, callback) {
    now += delay;
    queueMicrotask(callback);
    return () => {};
  }
  const admin = {
    clock: { now: () => now, after },
    environment: String,
    withTimeout: (call) => call(),
    client: () => ({ send }),
  };
  await publishSpec(admin, { Settings: JSON.stringify(aSpec()), ApiHost: 'api', Issuer: 'https://issuer' }, true);
  return taken;
}

it("publishes the first spec although the function's policy takes seconds to hold", async () => {
  expect((await create(8 * SECOND)).at(-1)).toBe('TransactWriteItemsCommand');
});

it('fails with the denial when the policy never holds', async () => {
  await expect(create(Number.POSITIVE_INFINITY)).rejects.toThrow('not authorized');
});
