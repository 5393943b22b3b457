import { describe, expect, it } from 'vitest';
import { DAY, HOUR, MINUTE, SECOND } from '../../../../shared/core/clock.ts';
import { callOperator } from '../../chaos/operations/commands.ts';
import { rotationRequest, stepUnderWay } from '../../credentials/stored.ts';
import { leapTo } from '../../leaps.ts';
import { anAccount, firstInService, WORKERS } from '../support/cluster.ts';
import { waitsText } from '../support/replacement.ts';
import {
  ALL_KEYS,
  aClusterToRotate,
  cancelRotation,
  NO_OVERLAP,
  newKeys,
  rotate,
  untilStep,
} from '../support/rotation.ts';

const LIFETIME = 3650 * DAY;
const maintenance = { window: '12:00-16:00' };

/** It is midnight, so the window is closed. */
async function aClusterWith(credentialsAge: number, settings = {}) {
  const simulation = anAccount({ credentialsAge, settings: { ...NO_OVERLAP, maintenance, ...settings } }).create(1);
  const start = simulation.clock.now();
  await simulation.runFor(2 * MINUTE);
  simulation.enterStackStatus('CREATE_COMPLETE');
  await simulation.runFor(MINUTE);
  return { simulation, leap: (time: number) => leapTo(simulation, start + time) };
}

describe('a rotation that nobody asks for', () => {
  it('follows rotation.every in the window, and is not due again until that time has passed', async () => {
    const { simulation, leap } = await aClusterWith(8 * DAY, { rotation: { overlap: '0s', every: '7d' } });
    expect(waitsText(simulation)).toMatch(/^rotation maintenance-window: the rotation that is due waits/);
    await leap(12 * HOUR);
    await untilStep(simulation, 'trust control-plane');
    await simulation.settle();
    expect(newKeys(simulation)).toEqual(ALL_KEYS);

    await leap(6 * DAY + 13 * HOUR);
    await simulation.runFor(MINUTE);
    expect(rotationRequest(simulation)).toBeUndefined();
    await leap(7 * DAY + 13 * HOUR);
    await untilStep(simulation, 'trust control-plane');
  });

  it('begins in the window a year before an authority ends, and a week later if it is cancelled', async () => {
    const { simulation, leap } = await aClusterWith(LIFETIME - 364 * DAY);
    expect(stepUnderWay(simulation)).toBeUndefined();
    await leap(12 * HOUR);
    await untilStep(simulation, 'trust control-plane');
    expect(rotationRequest(simulation).credentials).toEqual(['authorities']);

    await cancelRotation(simulation);
    await simulation.settle();
    await leap(7 * DAY + 13 * HOUR);
    await untilStep(simulation, 'trust control-plane');
  });

  it('goes on outside the window after --skip-window, which a refused rotation names', async () => {
    const { simulation, leap } = await aClusterWith(LIFETIME - 364 * DAY);
    await leap(16 * HOUR - 90 * SECOND);
    await untilStep(simulation, 'trust workers');
    await simulation.runFor(3 * MINUTE);
    expect(waitsText(simulation)).toContain('maintenance-window');
    expect(await rotate(simulation)).toEqual({ refused: expect.stringContaining('muster rotate --skip-window') });

    await callOperator(simulation, { ask: 'skip-rotation-window' });

    await untilStep(simulation, 'withdraw control-plane');
  });

  it('waits while a worker is unhealthy', async () => {
    const { simulation, leap } = await aClusterWith(LIFETIME - 364 * DAY);
    await leap(12 * HOUR - MINUTE);
    const worker = firstInService(simulation, WORKERS);
    simulation.cluster.store.nodes.change(worker, { isReady: false });
    await simulation.runFor(3 * MINUTE);
    expect(waitsText(simulation)).toContain(`the rotation that is due waits for a healthy cluster: see ${worker}`);
    expect(rotationRequest(simulation)).toBeUndefined();

    simulation.cluster.store.nodes.change(worker, { isReady: true });
    await untilStep(simulation, 'trust control-plane');
  });

  it('does not wait for the window in the last 90 days, until nothing needs the old authority', async () => {
    const { simulation } = await aClusterWith(LIFETIME - 89 * DAY);
    await untilStep(simulation, 'withdraw control-plane');
    expect(newKeys(simulation)).toEqual(ALL_KEYS.slice(0, 3));
  });

  it('does not begin while the authorities have more than a year', async () => {
    const simulation = await aClusterToRotate({ workers: 0, credentialsAge: LIFETIME - 366 * DAY });
    await simulation.runFor(2 * MINUTE);
    expect(simulation.authorities.versions).toHaveLength(1);
  });
});
