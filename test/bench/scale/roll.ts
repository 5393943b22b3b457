/** A group is rolled a tenth at a time. The baseline is ten times one such wave, ordered through Auto Scaling. */
import { PODS_A_NODE } from '../objects.ts';
import { repeat, report, seconds } from '../report.ts';
import { inLargeCluster } from './cluster.ts';
import { printCpu, timed } from './cpu.ts';
import { addTenants, MAX_UNAVAILABLE } from './tenants.ts';

const WAVES = 10;
/** Timed before the roll and after it. The machine's speed wanders, and only some waves coincide with a snapshot. */
const WAVES_A_SIDE = 2;

export function benchRoll({ workers = 500, pods: count = PODS_A_NODE * workers }) {
  if (workers % WAVES !== 0) throw new Error(`"roll" needs a number of --workers that ${WAVES} divides`);
  const surge = workers / WAVES;
  const general = { minSize: 0, maxSize: workers + surge, maxSurge: surge, drainTimeout: '2h' };
  return inLargeCluster({ general }, async (lab) => {
    await lab.scaleTo('general', workers);
    const pods = await addTenants(lab, count);
    pods.expectAllToServe();
    const before = await lab.usage();

    async function measure(name, replace) {
      await lab.until('every pod serves', () => pods.serving() === count);
      await lab.untilAtRest();
      const [old, deleted] = [await lab.untilSize('general', workers), pods.deleted()];
      const result = await timed(lab, () => replace(lab, old));
      const moved = pods.deleted() - deleted;
      printCpu(`${name} moves ${moved} pods`, result);
      return { ...result, moved };
    }

    const someWaves = () => repeat(WAVES_A_SIDE, () => measure(`A wave of ${surge}`, replaceATenth));
    const earlier = await someWaves();
    const rolled = await measure(`The roll of ${workers}`, roll);
    const waves = [...earlier, ...(await someWaves())];
    const meanOf = (name) => waves.reduce((sum, each) => sum + each[name], 0) / waves.length;
    const wave = { time: meanOf('time'), moved: meanOf('moved') };
    const { failures } = await lab.settled();
    await lab.untilAtRest();
    const { memory } = await lab.usage(before);
    return report([
      {
        work: `${workers} workers and ${count} pods roll, against ${WAVES} waves of ${surge}`,
        measured: seconds(rolled.time),
        baseline: seconds(WAVES * wave.time),
        value: rolled.time / (WAVES * wave.time),
        most: 1.3,
        unit: '×',
      },
      { work: '  pods moved', measured: rolled.moved, baseline: WAVES * wave.moved },
      { work: '  most pods unavailable under one budget', value: pods.mostUnavailable(), most: MAX_UNAVAILABLE },
      { work: '  launches abandoned', value: failures.length, most: 0 },
      { work: '  Nodes left over', value: lab.nodes.size - (1 + workers), most: 0 },
      { work: '  most memory of a function', value: memory, unit: ' MB' },
    ]);
  });
}

/** Every tenth, so that all zones lose alike. */
async function replaceATenth(lab, old) {
  const leaving = old.filter((_, index) => index % WAVES === 0);
  await lab.scaleTo('general', old.length + leaving.length);
  await Promise.all(leaving.map(lab.terminate));
  await lab.untilSize('general', old.length, leaving);
}

/** From the command, and so with the canary, until every old instance is gone and every new one is in service. */
async function roll(lab, old) {
  await lab.run('muster', 'roll', 'general');
  await lab.untilSize('general', old.length, old);
}
