/** Random kills, scaling and deploys in the full lab, under a writing client and a budgeted service. */
import { setTimeout as sleep } from 'node:timers/promises';
import { ElasticLoadBalancingV2 } from '@aws-sdk/client-elastic-load-balancing-v2';
import { MINUTE, SECOND } from '../../shared/core/clock.ts';
import { LANES } from '../../shared/core/names.ts';
import { startBudgetedService } from '../e2e/support/workloads/budgeted-service.ts';
import { startWriter } from '../e2e/support/workloads/writer.ts';
import { seededRng } from '../simulation/world/rng.ts';
import { inLab, until } from './lab.ts';
import { report } from './report.ts';

/** How long a request may have been waiting when its machine is killed. */
const UNDER_WAY = 15 * SECOND;
/** Kubernetes misses a node after 50 seconds, a request that began then gives up after 10 more, and 10 are spare. */
const UNTIL_MISSED = 70 * SECOND;

const settingsWith = (general) => ({
  controlPlane: { size: 3 },
  nodeGroups: { general: { minSize: 2, maxSize: 4, ...general } },
  timers: { apiDrain: '5s' },
});

const serving = ({ nodes }) => nodes.filter(({ state }) => state === 'InService');
const workersOf = (status) => serving(status).filter(({ group }) => group === 'general');
const isWhole = (etcd) => etcd?.length >= 3 && etcd.every(({ isHealthy, isLearner }) => isHealthy && !isLearner);

/** Each returns what it did, or nothing if it cannot run now. */
const BLOWS = {
  async killWorker({ lab, rng, status }) {
    const { id } = rng.pick(workersOf(status)) ?? {};
    if (id) await lab.ask('kill', { instanceIds: [id] });
    return id && `killed the worker ${id}`;
  },
  async killControlPlane({ lab, rng, status: { etcd } }) {
    if (!isWhole(etcd)) return undefined;
    const { name } = rng.pick(etcd);
    await lab.ask('kill', { instanceIds: [name] });
    return `killed the control-plane node ${name}`;
  },
  async destroyQuorum({ lab, rng, status: { etcd, recovery } }) {
    if (!isWhole(etcd)) return undefined;
    const spared = rng.pick([...etcd, undefined]);
    const instanceIds = etcd.flatMap((member) => (member === spared ? [] : member.name));
    await lab.ask('kill', { instanceIds });
    const isRestored = ({ epoch, restored } = {}) => restored && epoch > (recovery?.epoch ?? 0);
    await until('the cluster is restored', async () => isRestored((await lab.status()).recovery), { every: 1000 });
    return `killed ${instanceIds.length} of ${etcd.length} control-plane nodes, and the cluster is restored`;
  },
  async killFunctions({ lab }) {
    let killed = 0;
    await until('a function runs', async () => {
      for (const label of LANES) killed += await lab.ask('crash', { label });
      return killed > 0;
    });
    return `killed ${killed} running functions`;
  },
  async scale({ lab, rng }) {
    const size = rng.between(2, 4);
    await lab.resize('general', size);
    return `scaled to ${size} workers`;
  },
  async deploy({ lab, rng }) {
    const general = { labels: { team: rng.text(4) }, diskSize: rng.pick([50, 60]) };
    await lab.deploy(settingsWith(general));
    return `deployed ${JSON.stringify(general)}`;
  },
};

const KILLS = [BLOWS.killWorker, BLOWS.killControlPlane, BLOWS.destroyQuorum];

export function soak({ minutes, seed }) {
  return inLab('full', settingsWith({}), async (lab) => {
    const service = await startBudgetedService({ ...lab, apply: ({ items }) => lab.apply(...items) });
    const writer = startWriter(lab);
    try {
      const blows = await storm(lab, service, seededRng(seed, 'soak'), Date.now() + minutes * MINUTE);
      const leftOver = await countLeftOver(lab, await lab.settled());
      const kills = blows.filter(({ blow }) => KILLS.includes(blow));
      const failures = (await writer.failures()).map(({ from, message }) => ({ at: from, text: message }));
      const { true: served = [], false: unserved = [] } = Object.groupBy(
        service.answers,
        ({ text }) => text === 'served',
      );
      const denied = (await lab.journal()).filter(({ source }) => source === 'iam');
      return report([
        { work: `Blows in ${minutes} minutes, from seed ${seed}`, value: blows.length },
        { work: '  kills', value: kills.length },
        { work: '  of the quorum', value: kills.filter(({ blow }) => blow === BLOWS.destroyQuorum).length },
        {
          work: '  acknowledged writes lost',
          baseline: writer.writes.length,
          value: (await writer.lost()).length,
          most: 0,
        },
        { work: '  calls denied to a function', value: denied.length, most: 0 },
        ...Object.entries(leftOver).map(([what, value]) => ({
          work: `  ${what} missing or left over`,
          value,
          most: 0,
        })),
        ...clientFigures('Writes to the API', writer.writes, failures, kills),
        ...clientFigures('Requests to the service', served, unserved, kills),
      ]);
    } finally {
      await Promise.allSettled([writer.stop(), service.stop()]);
    }
  });
}

async function storm(lab, service, rng, endsAt) {
  const blows = [];
  while (Date.now() < endsAt) {
    const status = await lab.status();
    for (const { id } of serving(status))
      await service.startClientOn(id).catch(() => console.error(`${id} has just gone`));
    const blow = rng.pick(Object.values(BLOWS));
    const at = Date.now();
    const done = await blow({ lab, rng, status });
    if (done) {
      blows.push({ blow, at, endedAt: Date.now() });
      console.error(`${new Date().toISOString()} ${done}`);
    }
    await sleep(rng.between(10 * SECOND, 60 * SECOND));
  }
  return blows;
}

/** Requests to a dead machine fail until it is missed. Nothing else that the soak does should fail one. */
function clientFigures(work, successes, failures, kills) {
  const unexplained = failures.filter(
    ({ at }) => !kills.some((kill) => at > kill.at - UNDER_WAY && at < kill.endedAt + UNTIL_MISSED),
  );
  for (const { at, text } of unexplained) console.error(`${new Date(at).toISOString()} ${text}`);
  const times = [...successes.map(({ at }) => Number(at)), Date.now()];
  const longestGap = times.slice(1).reduce((longest, at, index) => Math.max(longest, at - times[index]), 0);
  return [
    { work: `${work} that failed`, baseline: successes.length + failures.length, value: failures.length },
    { work: '  with no machine killed just before', value: unexplained.length, most: 0 },
    { work: '  longest time with no success', value: longestGap / SECOND, unit: ' s' },
  ];
}

async function countLeftOver(lab, { nodes, etcd, etcdVolumes }) {
  const balancing = lab.client(ElasticLoadBalancingV2);
  const [{ TargetGroupArn }] = (await balancing.describeTargetGroups({})).TargetGroups;
  const { TargetHealthDescriptions: targets } = await balancing.describeTargetHealth({ TargetGroupArn });
  const tokens = await lab.get('secrets', '-n', 'kube-system', '--field-selector=type=bootstrap.kubernetes.io/token');
  const differing = (found, wanted) => new Set(found).symmetricDifference(new Set(wanted)).size;
  const ids = nodes.map(({ id }) => id);
  const controlPlanes = nodes.flatMap(({ id, group }) => (group === 'control-plane' ? id : []));
  const names = (await lab.get('nodes')).items.map(({ metadata }) => metadata.name);
  const registered = targets.flatMap(({ Target, TargetHealth }) =>
    TargetHealth.State === 'draining' ? [] : Target.Id,
  );
  return {
    instances: Math.abs((await lab.ask('inventory')).instances.length - ids.length),
    Nodes: differing(names, ids),
    members: differing(
      etcd.map(({ name }) => name),
      controlPlanes,
    ),
    targets: differing(
      registered,
      etcd.map(({ address }) => address),
    ),
    tokens: tokens.items.length,
    // Those that are detached go after the next snapshot.
    'etcd volumes': differing(
      etcdVolumes.flatMap(({ state, instanceId }) => (state === 'detached' ? [] : instanceId)),
      controlPlanes,
    ),
  };
}
