/** From the loss of every control-plane machine to a serving API: through etcd's volumes, and through a snapshot. */
import { randomBytes } from 'node:crypto';
import { apiConnections, CONFIG_MAPS } from '../e2e/support/workloads/api-connection.ts';
import { inLab, until } from './lab.ts';
import { median, repeat, report, spread } from './report.ts';

const MOST = 1.5;
/** Each further MB is one ConfigMap. */
const MEGABYTES = [0, 200];

/** Recovery is manual, so that both kinds begin in the same way. */
const SETTINGS = { controlPlane: { size: 3 }, nodeGroups: { general: { minSize: 1 } }, recovery: 'manual' };

export function benchRecovery({ runs }) {
  return inLab('full', SETTINGS, async (lab) => {
    const { sendOnce } = apiConnections(lab);
    const create = (data, timeout) =>
      sendOnce('POST', CONFIG_MAPS, { metadata: { generateName: 'bench-' }, data }, timeout);

    async function timeRecovery(isFromSnapshot) {
      const { etcd } = await lab.settled();
      const { snapshot } = JSON.parse(await lab.run('muster', 'backup', '--json'));
      const lostAt = performance.now();
      await lab.ask('kill', { instanceIds: etcd.map(({ name }) => name) });
      await lab.run('muster', 'restore', isFromSnapshot ? snapshot.id : 'freshest', '--yes', '--no-wait');
      await until('the API takes a write', () => create({}, 1000).catch(() => false), { every: 250 });
      const time = performance.now() - lostAt;
      const { restored } = (await lab.status()).recovery;
      if (isFromSnapshot !== (restored.volumeIds === undefined))
        throw new Error(`it restored ${JSON.stringify(restored)}`);
      return time;
    }

    const figures = [];
    let held = 0;
    for (const megabytes of MEGABYTES) {
      await lab.settled();
      for (; held < megabytes; held++) await create({ filler: randomBytes(500_000).toString('hex') });
      const pairs = await repeat(runs, async () => [await timeRecovery(false), await timeRecovery(true)]);
      const [measured, baseline] = [0, 1].map((index) => pairs.map((pair) => pair[index]));
      figures.push({
        work: `Total loss, with ${megabytes} MB of objects added`,
        measured: spread(measured),
        baseline: `${spread(baseline)} from a snapshot`,
        value: median(measured) / median(baseline),
        unit: '×',
        most: MOST,
      });
    }
    return report(figures);
  });
}
