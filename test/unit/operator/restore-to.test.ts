import { beforeEach, describe, expect, it } from 'vitest';
import { backupStates } from '../../../shared/store/table/backups.ts';
import { CLUSTER_ID, inits } from '../../../shared/store/table/cluster.ts';
import { anOperator } from './an-operator.ts';

// It is midnight, and there is a snapshot of each hour from 18:00 to 23:00.
let operator;
beforeEach(async () => {
  operator = await anOperator();
});

const at = (time) => `2030-01-01T${time}:00.000Z`;
const idOf = (hour) => `20300101T${hour}0000.000Z`;
const snapshotOf = (hour) => operator.snapshots.find(({ id }) => id === idOf(hour));
const find = (to) => operator.ask({ ask: 'find-snapshot', to });
const chosen = async (to) => (await find(to)).snapshot?.id;
const RANGE = `range from ${at('18:00')} to ${at('23:00')}`;

it.each([
  ['0s', 23],
  ['10m', 23],
  ['1h', 23],
  ['1h1s', 22],
  [' 2h30m ago', 21],
  ['2030-01-01T20:59:59.999Z', 20],
  ['2030-01-01T21:00:00Z', 21],
  ['2030-01-01t21:30z', 21],
  ['2030-01-02T03:00+05:30', 21],
  ['2030-01-01 13:30:00 -0800', 21],
  ['2030-01-01 22:30:00+01', 21],
  ['2030-01-01 21:30 UTC', 21],
  ['2030-01-01T20:59:59,999999999+00:00', 20],
  ['20300101T210000.000Z', 21],
])('%j goes back to the snapshot of %i:00', async (to, hour) => {
  expect(await chosen(to)).toBe(idOf(hour));
});

it.each([
  ['2030-01-01T21:30', 'has no time zone: write 2030-01-01T21:30:00Z for UTC'],
  ['2030-01-01', 'is a whole day'],
  ['2030-01-01 21:30 IST', 'is not a time'],
  ['01/01/2030 21:30', 'is not a time'],
  ['21:30', 'is not a time'],
  ['10', 'is not a time'],
  ['1M', 'is not a time'],
  ['', 'is not a time'],
  ['2029-02-29T10:00Z', 'does not exist'],
  ['2030-01-01T25:00Z', 'does not exist'],
  ['2030-01-02T00:00:01Z', 'is in the future: it is 2030-01-02T00:00:00.000Z now'],
  ['6h1s', 'there is no snapshot from before 2030-01-01T17:59:59.000Z'],
  ['99999999999d', 'there is no snapshot from before 99999999999d'],
])('%j is refused with the range that exists', async (to, message) => {
  const { refused } = await find(to);

  expect(refused).toContain(message);
  expect(refused).toContain(RANGE);
});

it('leaves snapshots of a version that cannot be restored out of the range', async () => {
  snapshotOf(18).kubernetesVersion = '1.31.0';
  expect((await find(at('18:30'))).refused).toContain(`range from ${at('19:00')}`);

  operator.snapshots.length = 0;
  expect((await find('1m')).refused).toContain('There is no snapshot that this cluster can restore');
});

describe('a corrupt snapshot', () => {
  it('is named and passed over, also when only a machine could tell', async () => {
    snapshotOf(22).isCorrupt = true;
    const recovery = { epoch: 1, startedAt: 0, cause: 'a test', former: [], refused: [idOf(21)] };
    await operator.table.write([inits.put(CLUSTER_ID, { ...operator.init, recovery })]);

    expect(await find('90m')).toMatchObject({
      to: at('22:30'),
      snapshot: { id: idOf(20) },
      corrupt: [idOf(22), idOf(21)],
    });
  });

  it.each([
    ['1m', `try --to ${at('19:00')}`],
    [at('19:30'), `(${idOf(19)}, ${idOf(18)}): there is no earlier one`],
  ])('ends the search from %s when there are only more of them', async (to, message) => {
    for (const snapshot of operator.snapshots) snapshot.isCorrupt = true;

    expect((await find(to)).refused).toContain(message);
  });
});

describe('after a restore', () => {
  /** The backup lane has recorded all but the last. */
  function restored(...pairs) {
    const restores = pairs.map(([time, hour]) => ({ at: Date.parse(at(time)), snapshotId: idOf(hour) }));
    const recovery = { epoch: 1, startedAt: 0, cause: 'a test', former: [], refused: [], restored: restores.pop() };
    return operator.table.write([
      inits.put(CLUSTER_ID, { ...operator.init, recovery }),
      backupStates.put(CLUSTER_ID, { restores }),
    ]);
  }

  it('a moment that it threw away is refused, with both of its meanings', async () => {
    await restored(['21:30', 19], ['23:30', 23]);
    const { refused } = await find(at('20:30'));

    expect(refused).toContain(`the restore of ${at('21:30')} threw away`);
    expect(refused).toMatch(new RegExp(`${idOf(20)}" for the cluster as it was then, or "muster restore ${idOf(19)}"`));
    expect(refused).toContain(RANGE);
  });

  it('other moments never get a snapshot of what it threw away', async () => {
    await restored(['21:30', 19]);
    expect(await Promise.all(['18:30', '19:30', '21:45', '22:30'].map(at).map(chosen))).toEqual(
      [18, 19, 19, 22].map(idOf),
    );

    snapshotOf(22).isCorrupt = true;
    expect(await chosen(at('22:30'))).toBe(idOf(19));
  });

  it('that was undone, what it threw away counts again, and what followed it does not', async () => {
    await restored(['21:30', 19], ['22:30', 21]);

    expect(await Promise.all(['20:30', '22:45'].map(at).map(chosen))).toEqual([20, 21].map(idOf));
    expect((await find(at('22:15'))).refused).toContain(`the restore of ${at('22:30')} threw away`);
  });
});
