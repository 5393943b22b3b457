/** One node is drained again and again in a cluster of ten, and then in the same cluster grown to a thousand. */
import { PODS_A_NODE, podTemplate } from '../objects.ts';
import { ratio, repeat, report } from '../report.ts';
import { inLargeCluster } from './cluster.ts';
import { printCpu, timed } from './cpu.ts';
import { watchPods } from './tenants.ts';

const FEW = 10;
const CONTINUE = 'autoscaling:CompleteLifecycleAction';
const PODS = '/api/v1/namespaces/default/pods';
const REPLICA_SETS = '/apis/apps/v1/namespaces/default/replicasets';
const precisely = (time) => `${Math.round(time)} ms`;

export function benchDrainOne({ drains, workers = 1000, pods: count = PODS_A_NODE * workers }) {
  if (workers <= FEW) throw new Error(`"drain-one" needs more than ${FEW} --workers`);
  return inLargeCluster({ general: { minSize: 0, maxSize: workers } }, async (lab) => {
    const [resting, drained] = [watchPods(lab, 'app=resting'), watchPods(lab, 'app=drained')];

    async function drainsAmong(size) {
      const others = await lab.scaleTo('general', size - 1);
      await fill(lab, resting, others, Math.round((count / workers) * others.length));
      const results = await repeat(drains, () => drainNewNode(lab, drained, others));
      printCpu(`${drains} drains among ${size} nodes`, ...results);
      console.log(`  ${results.map(({ drain }) => precisely(drain)).join(', ')}`);
      return results;
    }

    const few = await drainsAmong(FEW);
    const many = await drainsAmong(workers);
    const [baseline, times] = [few, many].map((results) => results.map(({ drain }) => drain));
    const unevicted = [...few, ...many].reduce((sum, each) => sum + each.unevicted, 0);
    await lab.untilAtRest();
    return report([
      {
        work: `A drain among ${workers} nodes and ${count} pods, against ${FEW} nodes`,
        ...ratio(times, baseline, precisely),
        most: 1.3,
      },
      { work: '  pods still on the node after its hook', value: unevicted, most: 0 },
      { work: '  most memory of a function', value: (await lab.usage()).memory, unit: ' MB' },
    ]);
  });
}

function addBoundPod({ api }, name, app, nodeName) {
  const { metadata, spec } = podTemplate({ app }, { nodeName });
  return api.write('POST', PODS, { metadata: { ...metadata, name }, spec });
}

/** These pods never move, so they are made already bound, on the nodes that have none yet. */
async function fill(lab, pods, nodes, count) {
  const first = pods.serving();
  const empty = nodes.filter((node) => pods.on([node]).length === 0);
  const numbers = Array.from({ length: count - first }, (_, index) => first + index);
  const filling = await timed(lab, async () => {
    await lab.forEach(numbers, async (number) => {
      await pods.untilCaughtUp(number);
      await addBoundPod(lab, `resting-${number}`, 'resting', empty[number % empty.length]);
    });
    await lab.until('every pod serves', () => pods.serving() === count);
  });
  printCpu(`${numbers.length} pods start`, filling);
}

/** A ReplicaSet adopts the node's pods, so that each has a successor elsewhere. No budget is in the way. */
async function drainNewNode(lab, pods, others) {
  const node = (await lab.scaleTo('general', others.length + 1)).find((id) => !others.includes(id));
  const labels = { app: 'drained' };
  const names = Array.from({ length: PODS_A_NODE }, (_, index) => `drained-${node}-${index}`);
  await lab.forEach(names, (name) => addBoundPod(lab, name, labels.app, node));
  await lab.until("the node's pods serve", () => pods.serving() === PODS_A_NODE);
  const spec = { replicas: PODS_A_NODE, selector: { matchLabels: labels }, template: podTemplate(labels) };
  await lab.api.write('POST', REPLICA_SETS, { metadata: { name: 'drained' }, spec });
  await lab.run('kubectl', 'wait', 'replicaset/drained', `--for=jsonpath={.status.readyReplicas}=${PODS_A_NODE}`);
  await lab.untilAtRest();

  const continuedAt = async () => (await lab.ask('usage')).calledAt[CONTINUE];
  const before = await continuedAt();
  const result = await timed(lab, async () => {
    await lab.terminate(node);
    await lab.until('the hook is completed', async () => (await continuedAt()) > before);
  });
  const drain = (await continuedAt()) - result.startedAt;
  const left = await lab.get('pods', `--field-selector=spec.nodeName=${node}`);

  await lab.until('the successors serve', () => pods.serving() === PODS_A_NODE);
  await lab.api.write('DELETE', `${REPLICA_SETS}/drained`, {});
  await lab.until('the successors are gone', () => pods.on(lab.nodes).length === 0);
  await lab.untilSize('general', others.length);
  return { ...result, drain, unevicted: left.items.length };
}
