import { describe, expect, it } from 'vitest';
import { CLUSTER_ID, inits } from '../../../shared/store/table/cluster.ts';
import { rotationRequests } from '../../../shared/store/table/requests.ts';
import { anOperator, CALLER } from './an-operator.ts';

const ROTATE = { ask: 'rotate', credentials: ['authorities'] };
const recovery = { epoch: 1, startedAt: 1, cause: '', former: [], refused: [] };

async function aRotationAt(step, more = {}) {
  const operator = await anOperator();
  const rotation = { credentials: ['authorities'], startedAt: 1, since: 1, step };
  const recorded = {
    generation: 1,
    epoch: 0,
    workersAuthority: '',
    expiries: [],
    encryptionKeyNumber: 1,
    createdAt: 0,
  };
  await operator.table.write([
    inits.put(CLUSTER_ID, { ...operator.init, credentials: { ...recorded, rotation } }),
    rotationRequests.put(CLUSTER_ID, { credentials: rotation.credentials, at: 1, ...more }),
  ]);
  return operator;
}

describe('rotate', () => {
  it('records each credential once, and who asked', async () => {
    const operator = await anOperator();
    const credentials = ['encryption-key', 'service-account-key', 'encryption-key'];

    expect((await operator.ask({ ask: 'rotate', credentials, skipsWindow: true })).steps).toHaveLength(4);
    expect(operator.records('rotation')).toEqual([
      { credentials: ['service-account-key', 'encryption-key'], at: operator.now, by: CALLER, skipsWindow: true },
    ]);
    expect(operator.woken).toEqual(['control-plane']);
  });

  it.each([
    ['is about to begin', ({ ask }) => ask(ROTATE)],
    ['is hibernating', ({ ask }) => ask({ ask: 'hibernate' })],
    ['is being restored', ({ table, init }) => table.write([inits.put(CLUSTER_ID, { ...init, recovery })])],
    ['is not initialised', ({ table }) => table.write([inits.remove(CLUSTER_ID)])],
  ])('is refused: %s', async (message, before) => {
    const operator = await anOperator();
    await before(operator);
    const stored = operator.records('rotation');

    expect(await operator.ask({ ...ROTATE, skipsWindow: true })).toEqual({ refused: expect.stringContaining(message) });
    expect(operator.records('rotation')).toEqual(stored);
  });

  it("is refused during another, with that one's stage", async () => {
    expect(await (await aRotationAt(3)).ask(ROTATE)).toEqual({
      refused: expect.stringContaining('the rotation of the authorities is at step 4 of 5, "switch" on the workers'),
    });
  });

  it('does not overwrite the request that a schedule makes at the same moment', async () => {
    const operator = await anOperator();
    const scheduled = { credentials: ['encryption-key'], at: 1 };
    const { write } = operator.clients.table;
    operator.clients.table.write = async (...args) => {
      await operator.table.write([rotationRequests.put(CLUSTER_ID, scheduled)]);
      return write(...args);
    };

    expect(await operator.ask(ROTATE)).toEqual({ refused: expect.stringContaining('is about to begin') });
    expect(operator.records('rotation')).toEqual([scheduled]);
  });
});

describe('rotate --cancel', () => {
  it('works while the new credentials are only trusted', async () => {
    const operator = await aRotationAt(1);
    await operator.ask({ ask: 'cancel-rotation' });

    expect(operator.records('rotation')).toMatchObject([{ isCancelled: true }]);
  });

  it.each([
    ['once the lane has committed itself', () => aRotationAt(1, { isCommitted: true }), 'can only go on'],
    ['after the switch', () => aRotationAt(2), 'can only go on'],
    ['without a rotation', anOperator, 'no rotation is under way'],
  ])('is refused %s', async (_, make, message) => {
    expect(await (await make()).ask({ ask: 'cancel-rotation' })).toEqual({ refused: expect.stringContaining(message) });
  });
});
