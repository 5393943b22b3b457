/** `kubectl drain` and Muster take turns to drain a new node of the same pods. One watch times both. */
import { isServing } from '../e2e/support/readiness.ts';
import { watch } from '../e2e/support/watch.ts';
import { inLab, until } from './lab.ts';
import { median, report, seconds, spread } from './report.ts';
import { comparePaired } from './statistics/paired.ts';

const RACES = [
  { name: '10 pods, maxUnavailable 1', pods: 10, maxUnavailable: 1, mostOfBaseline: 0.35 },
  // All machines share the host's cores, so starting the successors would take its time from the node that is drained.
  { name: '60 pods, no budget, successors left pending', pods: 60, mostOfBaseline: 1, keepsSuccessorsPending: true },
  { name: '60 pods, no budget, successors starting', pods: 60, mostOfBaseline: 1 },
];
const MAX_REQUESTS_A_POD = 3;

/** One API server, so that its metrics count every request. */
const SETTINGS = { controlPlane: { size: 1 }, nodeGroups: { general: { minSize: 0, maxSize: 2 } } };

export function benchDrain({ runs }) {
  return inLab('full', SETTINGS, async (lab) => {
    const figures = [];
    for (const race of RACES) figures.push(...figuresOf(race, await runRace(lab, race, runs)));
    return report(figures);
  });
}

function figuresOf({ name, pods, maxUnavailable, mostOfBaseline }, { pairs, ratio, most }) {
  const [muster, kubectl] = ['measured', 'baseline'].map((drainer) => pairs.map((pair) => pair[drainer]));
  const [times, baseline] = [muster, kubectl].map((drains) => drains.map(({ time }) => time));
  const requests = (drains) => drains.map((drain) => drain.requests / pods);
  return [
    {
      work: `${name}, against kubectl (${pairs.length} pairs; ${mostOfBaseline}× and their spread)`,
      measured: spread(times),
      baseline: spread(baseline),
      value: ratio,
      most: Number(most.toFixed(3)),
      unit: '×',
    },
    {
      work: '  eviction requests a pod',
      baseline: median(requests(kubectl)).toFixed(1),
      value: Math.max(...requests(muster)),
      most: MAX_REQUESTS_A_POD,
    },
    {
      work: '  pods that went without one',
      value: Math.max(0, ...muster.map((each) => pods - each.requests)),
      most: 0,
    },
    {
      work: '  most pods unavailable',
      value: Math.max(...muster.map((each) => each.unavailable)),
      most: maxUnavailable,
    },
  ];
}

function runRace(lab, race, runs) {
  const withKubectl = (victim) => lab.run('kubectl', 'drain', victim, '--ignore-daemonsets');
  const withMuster = (InstanceId) =>
    lab.autoScaling.terminateInstanceInAutoScalingGroup({ InstanceId, ShouldDecrementDesiredCapacity: true });
  return comparePaired({
    measured: () => timeDrain(lab, race, withMuster),
    baseline: () => timeDrain(lab, race, withKubectl),
    target: race.mostOfBaseline,
    runs,
  });
}

/** Uses new workers: on those of an earlier drain, the kubelets would still be cleaning up. */
async function newWorkers(lab) {
  await lab.timeResize('general', 0);
  await lab.timeResize('general', 2);
  const [victim, spare] = (await lab.settled()).nodes.flatMap(({ id, group }) => (group === 'general' ? id : []));
  // DNS may run there.
  await lab.run('kubectl', 'drain', victim, '--ignore-daemonsets');
  return { victim, spare };
}

async function timeDrain(lab, race, begin) {
  const { victim, spare } = await newWorkers(lab);
  console.error(`Starting ${race.pods} pods on ${victim}`);
  const pods = await watchPods(lab);
  try {
    await lab.run('kubectl', 'cordon', spare);
    await lab.run('kubectl', 'uncordon', victim);
    await lab.apply(...workload(race));
    await until('every pod serves', () => pods.serving() === race.pods);
    if (!race.keepsSuccessorsPending) await lab.run('kubectl', 'uncordon', spare);
    if (race.maxUnavailable) await lab.run('kubectl', 'wait', 'pdb/bench', '--for=condition=DisruptionAllowed');

    const requestsBefore = await evictionRequests(lab);
    const drain = pods.follow(victim);
    await begin(victim);
    await until('the node is empty', () => drain.endedAt);
    console.error(`It was empty after ${seconds(drain.endedAt - drain.startedAt)}`);
    if (!race.keepsSuccessorsPending) await until('every pod serves again', () => pods.serving() === race.pods);
    const requests = (await evictionRequests(lab)) - requestsBefore;
    const result = { time: drain.endedAt - drain.startedAt, requests, unavailable: race.pods - drain.fewestServing };

    await lab.run('kubectl', 'delete', 'deployment,pdb', '-l', 'app=bench');
    await until('the pods are deleted', () => pods.count() === 0);
    return result;
  } finally {
    pods.stop();
  }
}

async function watchPods(lab) {
  const pods = new Map();
  const serving = () => [...pods.values()].filter(isServing).length;
  let onChange = () => undefined;
  const stop = await watch(lab, '/api/v1/namespaces/default/pods', (type, pod) => {
    if (type === 'DELETED') pods.delete(pod.metadata.uid);
    else pods.set(pod.metadata.uid, pod);
    onChange();
  });

  function follow(node) {
    const drain = { startedAt: performance.now(), endedAt: undefined, fewestServing: serving() };
    onChange = () => {
      drain.fewestServing = Math.min(drain.fewestServing, serving());
      if (![...pods.values()].some(({ spec }) => spec.nodeName === node)) drain.endedAt ??= performance.now();
    };
    return drain;
  }
  return { serving, follow, stop, count: () => pods.size };
}

async function evictionRequests(lab) {
  const metrics = await lab.run('kubectl', 'get', '--raw', '/metrics');
  const counts = metrics.matchAll(/^apiserver_request_total\{.*subresource="eviction".*\} (\S+)$/gm);
  return [...counts].reduce((sum, [, count]) => sum + Number(count), 0);
}

/** Its pods stop as soon as they are told to, so that the drainer's own time shows. */
function workload({ pods, maxUnavailable }) {
  const labels = { app: 'bench' };
  const metadata = { name: 'bench', labels };
  const selector = { matchLabels: labels };
  const command = ['sh', '-c', 'trap exit TERM; sleep 86400 & wait'];
  const template = {
    metadata: { labels },
    spec: { containers: [{ name: 'idle', image: 'lab.local/busybox:1', command }] },
  };
  const budget = { apiVersion: 'policy/v1', kind: 'PodDisruptionBudget', metadata, spec: { selector, maxUnavailable } };
  return [
    { apiVersion: 'apps/v1', kind: 'Deployment', metadata, spec: { replicas: pods, selector, template } },
    ...(maxUnavailable ? [budget] : []),
  ];
}
