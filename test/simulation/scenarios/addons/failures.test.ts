import { describe, expect, it } from 'vitest';
import { MINUTE, SECOND } from '../../../../shared/core/clock.ts';
import { inService, waits } from '../../world/actual-state.ts';
import { aChart, aManifest, declareAddons } from '../../world/addons.ts';
import { aClusterWith, deploy, pending, present } from '../support/addons.ts';
import { aCluster, anAccount, recordCalls, WORKERS } from '../support/cluster.ts';

describe("a chart's hook", () => {
  it('may take ten minutes, and holds up a later add-on for two', async () => {
    const simulation = await aCluster();
    simulation.helm.hooks.set('db', { takes: 10 * MINUTE });

    await deploy(simulation, { db: aChart('db'), team: aManifest('one') }, 100 * SECOND);
    expect(waits(simulation).map(({ detail }) => detail)).toEqual(['its job is running', 'it comes after db']);
    await simulation.runFor(30 * SECOND);
    expect(present(simulation)).toEqual(['one']);
    await simulation.runFor(9 * MINUTE);

    expect([present(simulation), simulation.helm.hooksRun]).toEqual([['one', 'db'], ['install db']]);
  });

  it('that takes longer than a function can is named, and not started again while it runs', async () => {
    const simulation = await aCluster();
    simulation.helm.hooks.set('db', { takes: 25 * MINUTE });

    await deploy(simulation, { db: aChart('db') }, 20 * MINUTE);
    expect(waits(simulation)).toMatchObject([{ detail: expect.stringContaining('hook Job.batch default/db-hook') }]);
    expect(simulation.helm.hooksRun).toEqual(['install db']);

    simulation.helm.hooks.set('db', { takes: SECOND });
    await simulation.settle();
  });

  it('that fails the first install is run by an install again', async () => {
    const simulation = await aCluster();
    simulation.helm.hooks.set('db', { takes: SECOND, fails: true });
    await deploy(simulation, { db: aChart('db') }, 4 * SECOND);

    simulation.helm.hooks.set('db', { takes: SECOND });
    await simulation.settle();

    expect(simulation.helm.hooksRun).toEqual(['install db', 'install db']);
  });

  it('does not collide with the job of another add-on that takes its release over', async () => {
    const simulation = await aCluster();
    simulation.helm.hooks.set('db', { takes: 5 * MINUTE });
    await deploy(simulation, { old: aChart('db') });
    const installs = recordCalls(simulation, 'helm.install');

    await deploy(simulation, { new: aChart('db', { version: '2.0.0' }) }, 3 * MINUTE);
    expect([installs, waits(simulation).at(-1).detail]).toEqual([[], 'its job starts after that of old']);

    await simulation.settle();
  });
});

describe('an add-on that fails', () => {
  it('is retried ever more slowly, counted and shown, and holds up no other for long, and no worker', async () => {
    const simulation = anAccount();
    simulation.helm.refused.add('metrics').add('web');
    const tries = recordCalls(simulation, 'helm.install');
    const metrics = aChart('metrics', {}, { isDefault: true });
    declareAddons(simulation, { metrics, first: aManifest('one'), web: aChart('web'), last: aManifest('two') });

    await simulation.create(2).runFor(8 * MINUTE);

    const times = tries.filter(({ args }) => args[1].release === 'web').map(({ at }) => at);
    const gaps = times.slice(1).map((at, index) => Math.floor((at - times[index]) / (5 * SECOND)));
    expect(gaps.slice(0, 5)).toEqual([1, 2, 4, 8, 16]);
    expect(waits(simulation).map(({ subject, detail }) => `${subject}: ${detail}`)).toEqual([
      expect.stringMatching(/^metrics: try \d failed: metrics is refused$/),
      `web: try ${times.length} failed: web is refused`,
    ]);
    expect(present(simulation)).toEqual(['one', 'two']);
    expect(await pending(simulation)).toContain('add-on web is not applied yet');
    expect(inService(simulation, WORKERS)).toHaveLength(2);

    simulation.helm.refused.clear();
    await simulation.runFor(6 * MINUTE);
    expect(present(simulation).sort()).toEqual(['metrics', 'one', 'two', 'web']);
  });

  it('slowly, as all the defaults do where their repositories are out of reach, leaves the others their turn', async () => {
    const simulation = await aCluster();
    const defaults = ['a', 'b', 'c', 'd'];
    simulation.wire.intercept(({ name, args }) =>
      name === 'helm.install' && defaults.includes(args[1].release) ? 'unanswered' : undefined,
    );
    const charts = Object.fromEntries(defaults.map((name) => [name, aChart(name, {}, { isDefault: true })]));

    await deploy(simulation, { ...charts, team: aManifest('one') }, 15 * MINUTE);

    expect(present(simulation)).toEqual(['one']);
    expect(new Set(waits(simulation).map(({ subject }) => subject))).toEqual(new Set(defaults));
  });

  it('to be removed is shown too, and holds up nothing', async () => {
    const simulation = await aClusterWith({ web: aChart('web') });
    simulation.helm.refused.add('web');

    await deploy(simulation, { team: aManifest('one') });

    expect(present(simulation)).toEqual(['web', 'one']);
    expect(waits(simulation)).toMatchObject([{ subject: 'web', reason: 'addon-backoff' }]);
    expect(await pending(simulation)).toEqual(['add-on web is not removed yet']);
  });
});
