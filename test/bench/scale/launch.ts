/** A hundred and a thousand scripted workers are launched at once. */
import { addAwsLatency, REALISTIC } from '../aws-latency.ts';
import { median, repeat, report, spread } from '../report.ts';
import { inLargeCluster } from './cluster.ts';
import { printCpu, timed } from './cpu.ts';

const MACHINE_CALL = /^(autoscaling|ec2|ssm):/;

export async function benchLaunch({ runs, workers = 1000 }) {
  const tenth = Math.ceil(workers / 10);
  const inLabs = (work) => repeat(runs, () => inLargeCluster({ general: { minSize: 0, maxSize: workers } }, work));
  const few = await inLabs((lab) => launch(lab, tenth));
  const realistic = await inLabs((lab) => addAwsLatency(lab).then(() => launch(lab, tenth)));
  const many = await inLabs((lab) => launch(lab, workers));
  const againstFew = (results) => ({
    measured: spread(timesOf(results)),
    baseline: spread(timesOf(few)),
    value: median(timesOf(results)) / median(timesOf(few)),
    unit: '×',
  });
  return report([
    { work: `${tenth} workers join ${REALISTIC}`, ...againstFew(realistic) },
    { work: '  launches abandoned', value: Math.max(...realistic.map(({ abandoned }) => abandoned)), most: 0 },
    { work: `${workers} workers join, against ${tenth}`, ...againstFew(many), most: 12 },
    ...launchFigures(many, workers),
  ]);
}

const timesOf = (results) => results.map(({ time }) => time);

export function launchFigures(results, workers) {
  const worst = (name) => Math.max(...results.map((result) => result[name]));
  const calls = median(results.map((result) => result.calls));
  const work = '  Auto Scaling, EC2 and SSM calls a node';
  return [
    { work: '  launches abandoned', value: worst('abandoned'), most: 0 },
    { work, measured: calls, baseline: workers, value: calls / workers, most: 1.4 },
    { work: '  most memory of a function', value: worst('memory'), most: 512, unit: ' MB' },
  ];
}

export async function launch(lab, count) {
  const before = await lab.usage();
  const joins = await timed(lab, () => lab.scaleTo('general', count));
  const { calls } = await lab.usage(before);
  const { failures } = await lab.settled();
  await lab.untilAtRest();
  const { memory } = await lab.usage();
  const machineCalls = Object.entries(calls).filter(([name]) => MACHINE_CALL.test(name));
  printCpu(`${count} workers join`, joins);
  console.log(`  ${machineCalls.map((each) => each.join(' ')).join(', ')}`);
  const total = machineCalls.reduce((sum, [, each]) => sum + each, 0);
  return { time: joins.time, memory, abandoned: failures.length, calls: total };
}
