/** A thousand workers join, and are scaled in under their pods. The baseline moves the same pods without Muster. */
import { report, seconds } from '../report.ts';
import { inLargeCluster } from './cluster.ts';
import { printCpu, timed } from './cpu.ts';
import { emptyNodes } from './evict.ts';
import { launch, launchFigures } from './launch.ts';
import { addTenants, MAX_UNAVAILABLE } from './tenants.ts';

const PODS_A_REFUGE = 100;

export function benchScale({ workers = 1000, pods: count = 10 * workers }) {
  const refuges = Math.ceil(count / PODS_A_REFUGE);
  const groups = {
    general: { minSize: 0, maxSize: workers, drainTimeout: '2h' },
    // Where the pods go, since a budget opens only as they are Ready elsewhere.
    refuge: { minSize: 0, maxSize: refuges },
  };
  return inLargeCluster(groups, async (lab) => {
    const joined = await launch(lab, workers);
    const general = await lab.untilSize('general', workers);
    const pods = await addTenants(lab, count);
    const refuge = await lab.scaleTo('refuge', refuges);
    await lab.untilAtRest();

    const baseline = await timed(lab, () => emptyNodes(lab, pods, general));
    printCpu(`${count} pods move without Muster`, baseline);
    await moveBack(lab, pods, count, { from: refuge, to: general });
    const left = await scaleIn(lab, pods, general, refuges);
    return report([
      { work: `${workers} workers join`, measured: seconds(joined.time) },
      ...launchFigures([joined], workers),
      {
        work: `${workers} workers and ${count} pods leave, against evictions alone`,
        measured: seconds(left.time),
        baseline: seconds(baseline.time),
        value: left.time / baseline.time,
        most: 1.3,
        unit: '×',
      },
      { work: '  most pods unavailable under one budget', value: left.unavailable, most: MAX_UNAVAILABLE },
      { work: '  hooks expired', value: left.expired, most: 0 },
      { work: '  Nodes and instances left over', value: left.leftOver, most: 0 },
      { work: '  most memory of a function', value: left.memory, unit: ' MB' },
    ]);
  });
}

/** The quickest way: the pods are deleted at once, and their ReplicaSets make new ones. */
async function moveBack(lab, pods, count, { from, to }) {
  const startedAt = Date.now();
  await lab.until('every pod serves', () => pods.serving() === count);
  await lab.setCordon(from, true);
  await lab.setCordon(to, false);
  for (const tenant of pods.names) {
    await lab.api.write('DELETE', `/api/v1/namespaces/${tenant}/pods`, { gracePeriodSeconds: 0 });
    await pods.untilCaughtUp(count);
  }
  await lab.until('every pod is back', () => pods.serving() === count && pods.on(to).length === count);
  await lab.setCordon(from, false);
  console.error(`The pods are back after ${seconds(Date.now() - startedAt)}`);
}

async function scaleIn(lab, pods, general, refuges) {
  await lab.untilAtRest();
  pods.expectAllToServe();
  const before = await lab.usage();
  const leaving = await timed(lab, () => lab.scaleTo('general', 0));
  printCpu(`${general.length} workers leave`, leaving);
  await lab.settled();
  await lab.untilAtRest();
  const { calls, memory } = await lab.usage(before);
  const { instances } = await lab.ask('inventory');
  return {
    time: leaving.time,
    unavailable: pods.mostUnavailable(),
    expired: general.length - (calls['autoscaling:CompleteLifecycleAction'] ?? 0),
    leftOver: general.filter((id) => lab.nodes.has(id)).length + instances.length - (1 + refuges),
    memory,
  };
}
