/** The peak memory of each function in its worst case, against the limit that the construct gives it. */
import { setTimeout as sleep } from 'node:timers/promises';
import { BY_WORKERS, memoryOf } from '../../../infra/lambda/memory.ts';
import { MINUTE, SECOND } from '../../../shared/core/clock.ts';
import { PODS_A_NODE } from '../objects.ts';
import { report, seconds } from '../report.ts';
import { GROUP, settingsFor, startCluster } from './cluster.ts';
import { startFunction } from './function.ts';

const MOST_PERCENT = 70;
const LANE_TIMEOUT = 10 * MINUTE;
const VIEWER_TIMEOUT = 55 * SECOND;
const MAX_ANSWER = 6 * 2 ** 20;
const GIVE_UP_AFTER = 15 * MINUTE;
/** Memory peaks only once the garbage of earlier passes has piled up. */
const FURTHER = { passes: 5, time: 30 * SECOND };

/** Each `hasReached` keeps a function that never met its worst case from passing. */
const CASES = [
  { name: 'viewer', work: 'status' },
  { name: 'control-plane', work: 'etcd does not answer' },
  { name: 'backup', work: 'etcd does not answer' },
  {
    name: 'join',
    work: 'a fifth of the workers join',
    inService: (workers) => workers * 0.8,
    begin: (cluster, workers) => cluster.resize(workers, 'Pending:Wait', workers * 0.2),
    hasReached: (cluster, workers) => cluster.count('InService') === workers,
  },
  {
    name: 'reconcile',
    work: 'every worker is outdated',
    async begin(cluster, workers) {
      await cluster.deploy({ nodeGroups: { [GROUP]: { ...settingsFor(workers).nodeGroups[GROUP], diskSize: 100 } } });
      cluster.admitLaunches();
    },
    // The canary, and then the first of a wave.
    hasReached: (cluster, workers) => cluster.launched() > workers + 1,
  },
  {
    name: 'leave',
    work: 'every worker leaves',
    begin: (cluster, workers) => cluster.resize(0, 'Terminating:Wait', workers),
    hasReached: ({ kubernetes }, workers) =>
      kubernetes.podsRead.size === workers * PODS_A_NODE && kubernetes.evictions > 0,
  },
];

/** Measures the largest cluster that gets each size of memory. */
export async function benchMemory() {
  const figures = [];
  for (const { upTo: workers } of BY_WORKERS) {
    for (const each of CASES) figures.push(...(await measure(each, workers)));
  }
  return report(figures);
}

async function measure({ name, work, inService, begin, hasReached }, workers) {
  const cluster = await startCluster(settingsFor(workers), inService?.(workers) ?? workers);
  const memory = memoryOf(name, cluster.spec);
  const running = startFunction(name, memory, cluster);
  try {
    await begin?.(cluster, workers);
    const further =
      name === 'viewer'
        ? await askForStatus(running, workers)
        : await runLane(running, () => hasReached?.(cluster, workers) ?? true);
    const peak = running.peak();
    const sizes = { measured: `${Math.round(peak)} MB`, baseline: `${memory} MB` };
    return [
      {
        work: `${workers} workers, ${name}: ${work}`,
        ...sizes,
        value: (100 * peak) / memory,
        most: MOST_PERCENT,
        unit: '%',
      },
      ...further,
    ];
  } catch (error) {
    throw new Error(`${name} at ${workers} workers: ${error.message}\n${running.lines.slice(-10).join('\n')}`);
  } finally {
    await running.stop();
    cluster.stop();
  }
}

/** Invokes it again whenever it returns, as its queue would. */
async function runLane(running, hasReached) {
  const giveUpAt = Date.now() + GIVE_UP_AFTER;
  let isRunning = false;
  let failure;

  async function invoke() {
    isRunning = true;
    failure = (await running.invoke({}, LANE_TIMEOUT)).error;
    isRunning = false;
  }

  async function until(isDone) {
    while (!isDone()) {
      if (!isRunning) void invoke();
      await sleep(SECOND / 4);
      if (failure) throw new Error(failure.errorMessage);
      if (Date.now() > giveUpAt) throw new Error('it did not get through its work');
    }
  }

  await until(hasReached);
  const enough = { passes: running.logged('pass') + FURTHER.passes, at: Date.now() + FURTHER.time };
  await until(() => running.logged('pass') >= enough.passes && Date.now() >= enough.at);
  return [];
}

/** Several times, as `muster status --wait` does. */
async function askForStatus(running, workers) {
  let [slowest, bytes] = [0, 0];
  for (let call = 0; call < FURTHER.passes; call++) {
    const start = Date.now();
    const { result, error } = await running.invoke({ ask: 'status' }, VIEWER_TIMEOUT);
    if (error) throw new Error(error.errorMessage);
    const unanswered = result.problems.filter((problem) => /^(EC2|The Kubernetes API)/.test(problem));
    if (unanswered.length > 0 || result.groups.find(({ name }) => name === GROUP).ready !== workers)
      throw new Error(`it missed workers: ${result.problems}`);
    [slowest, bytes] = [Math.max(slowest, Date.now() - start), Buffer.byteLength(JSON.stringify(result))];
  }
  const share = (used, limit) => ({ value: (100 * used) / limit, most: 100, unit: '%' });
  return [
    {
      work: '  its slowest answer',
      measured: seconds(slowest),
      baseline: seconds(VIEWER_TIMEOUT),
      ...share(slowest, VIEWER_TIMEOUT),
    },
    {
      work: '  its size',
      measured: `${(bytes / 2 ** 20).toFixed(1)} MB`,
      baseline: '6 MB',
      ...share(bytes, MAX_ANSWER),
    },
  ];
}
