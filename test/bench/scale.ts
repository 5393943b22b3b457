/** A hundred and a thousand scripted workers are launched at once, and the thousand are scaled in under their pods. */

import { addAwsLatency, REALISTIC } from './aws-latency.ts';
import { HANG_TIMEOUT, inLab, until } from './lab.ts';
import { median, repeat, report, seconds, spread } from './report.ts';
import { MAX_UNAVAILABLE, tenants, watchTenants } from './tenants.ts';

const [FEW, MANY] = [100, 1000];
const MACHINE_CALL = /^(autoscaling|ec2|ssm):/;

const SETTINGS = {
  controlPlane: { size: 1 },
  nodeGroups: {
    general: { minSize: 0, maxSize: MANY, drainTimeout: '2h' },
    // Where the pods go, since a budget opens only as they are Ready elsewhere.
    refuge: { minSize: 0, maxSize: MANY },
  },
};

export async function benchScale({ runs, pods }) {
  const few = await repeat(runs, () => inLab('light', SETTINGS, (lab) => launch(lab, FEW)));
  const realistic = await repeat(runs, () =>
    inLab('light', SETTINGS, (lab) => addAwsLatency(lab).then(() => launch(lab, FEW))),
  );
  const many = await repeat(runs, () =>
    inLab('light', SETTINGS, async (lab) => ({ ...(await launch(lab, MANY)), left: await scaleIn(lab, pods) })),
  );
  const [fewTimes, realisticTimes, manyTimes] = [few, realistic, many].map((results) =>
    results.map(({ time }) => time),
  );
  const worst = (read) => Math.max(...many.map(read));
  const calls = median(many.map((result) => result.calls));
  return report([
    {
      work: `${FEW} workers join ${REALISTIC}`,
      measured: spread(realisticTimes),
      baseline: spread(fewTimes),
      value: median(realisticTimes) / median(fewTimes),
      unit: '×',
    },
    { work: '  launches abandoned', value: Math.max(...realistic.map(({ abandoned }) => abandoned)), most: 0 },
    {
      work: `${MANY} workers join, against ${FEW}`,
      measured: spread(manyTimes),
      baseline: spread(fewTimes),
      value: median(manyTimes) / median(fewTimes),
      most: 12,
      unit: '×',
    },
    { work: '  launches abandoned', value: worst(({ abandoned }) => abandoned), most: 0 },
    { work: '  Auto Scaling, EC2 and SSM calls a node', measured: calls, baseline: MANY, value: calls / MANY, most: 2 },
    { work: '  most memory of a function', value: worst(({ memory }) => memory), most: 512, unit: ' MB' },
    { work: `${MANY} workers and ${pods} pods leave`, measured: spread(many.map(({ left }) => left.time)) },
    {
      work: '  most pods unavailable under one budget',
      value: worst(({ left }) => left.unavailable),
      most: MAX_UNAVAILABLE,
    },
    { work: '  hooks expired', value: worst(({ left }) => left.expired), most: 0 },
    { work: '  Nodes and instances left over', value: worst(({ left }) => left.leftOver), most: 0 },
    { work: '  most memory of a function', value: worst(({ left }) => left.memory), unit: ' MB' },
  ]);
}

async function launch(lab, count) {
  const before = await lab.usage();
  const time = await lab.timeResize('general', count);
  const { calls } = await lab.usage(before);
  const { failures } = await lab.settled();
  await lab.untilAtRest();
  const { memory } = await lab.usage();
  const machineCalls = Object.entries(calls).filter(([name]) => MACHINE_CALL.test(name));
  console.error(`${count} joined in ${seconds(time)}: ${machineCalls.map((each) => each.join(' ')).join(', ')}`);
  return { time, memory, abandoned: failures.length, calls: machineCalls.reduce((sum, [, each]) => sum + each, 0) };
}

async function scaleIn(lab, count) {
  const pods = await watchTenants(lab);
  try {
    await lab.apply(...tenants(count));
    await until('every pod serves', () => pods.serving() === count, { limit: HANG_TIMEOUT });
    await lab.timeResize('refuge', Math.ceil(count / 100));
    await lab.settled();
    console.error(`${count} pods serve`);

    pods.expectAllToServe();
    const before = await lab.usage();
    const time = await lab.timeResize('general', 0);
    await lab.settled();
    await lab.untilAtRest();
    const { calls, memory } = await lab.usage(before);
    const nodes = await lab.run('kubectl', 'get', 'nodes', '-l', 'muster/group=general', '-o', 'name');
    const wanted = 1 + (await lab.group('refuge')).DesiredCapacity;
    const left = {
      time,
      unavailable: pods.mostUnavailable(),
      expired: MANY - (calls['autoscaling:CompleteLifecycleAction'] ?? 0),
      leftOver: nodes.split('\n').filter(Boolean).length + (await lab.ask('inventory')).instances.length - wanted,
      memory,
    };
    console.error(`They left in ${seconds(time)}: ${JSON.stringify(left)}`);
    return left;
  } finally {
    pods.stop();
  }
}
