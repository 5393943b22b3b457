/** A light lab that is set up as a large cluster is, and whose Nodes list their images. */
import pLimit from 'p-limit';
import { ensureDebianEtcd } from '../../../lab/machines/image.ts';
import { HANG_TIMEOUT, inLab, until } from '../lab.ts';
import { nodeImages } from '../objects.ts';
import { connect } from './api.ts';

const NOT_FOUND = 404;
/** At their defaults of 20 and 50 requests a second, these two would bound every figure. */
const extraArgs = { 'kube-api-qps': 500, 'kube-api-burst': 1000 };
/** Enough to keep the API server busy, and few enough that kubelets still renew their leases. */
const WRITES_AT_ONCE = 8;

export async function inLargeCluster(nodeGroups, work) {
  // With conda-forge's etcd 3.4, the API server serves no consistent list from its cache, as it does on every real cluster.
  process.env.MUSTER_LAB_ETCD ||= await ensureDebianEtcd(console.error).catch((cause) => {
    throw new Error('this benchmark needs etcd 3.5.13 or later: run it as root, or set MUSTER_LAB_ETCD', { cause });
  });
  const settings = {
    controlPlane: { size: 1 },
    controllerManager: { extraArgs },
    scheduler: { extraArgs },
    nodeGroups,
  };
  return inLab('light', settings, async (lab) => {
    const api = connect(lab);
    try {
      const result = await work(extended(lab, api));
      api.check();
      return result;
    } finally {
      await api.close();
    }
  });
}

function extended(lab, api) {
  const nodes = new Set();
  const status = nodeImages();
  api.watchRows('/api/v1/nodes', '', (type, { Name }) => {
    if (type === 'DELETED') nodes.delete(Name);
    if (type !== 'ADDED') return;
    nodes.add(Name);
    api.inBackground(api.write('PATCH', `/api/v1/nodes/${Name}/status`, { status }, [NOT_FOUND]));
  });
  const forEach = (items, write) => pLimit(WRITES_AT_ONCE).map(items, write);
  return {
    ...lab,
    api,
    nodes,
    forEach,
    until: (what, isDone) => until(what, () => api.check() ?? isDone(), { limit: HANG_TIMEOUT }),
    setCordon: (names, unschedulable) =>
      forEach(names, (name) => api.write('PATCH', `/api/v1/nodes/${name}`, { spec: { unschedulable } })),
    terminate: (InstanceId) =>
      lab.autoScaling.terminateInstanceInAutoScalingGroup({ InstanceId, ShouldDecrementDesiredCapacity: true }),
    /** Returns the group's instances. */
    async scaleTo(group, count) {
      await lab.resize(group, count);
      return lab.untilSize(group, count);
    },
  };
}
