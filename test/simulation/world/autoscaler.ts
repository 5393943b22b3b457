/** How cluster-autoscaler 1.35.2 grows one group, as its source says and as it did in the light lab. It never shrinks one. */
import { MINUTE, SECOND } from '../../../shared/core/clock.ts';
import type { Simulation } from '../simulation.ts';

const SCAN_INTERVAL = 10 * SECOND;
const CACHED_FOR = MINUTE;

export interface Autoscaler {
  /** How many nodes the pods fill. */
  load: number;
  /** It has seen a launch fail, and would try another group now. */
  hasBackedOff: boolean;
}

export function startAutoscaler(simulation: Simulation, name: string, load: number): Autoscaler {
  const { clock, cloud } = simulation;
  const autoscaler = { load, hasBackedOff: false };
  function read() {
    const group = cloud.autoScaling.group(name);
    if (!group) throw new Error(`there is no group ${name} to scale`);
    return { ...group, readAt: clock.now() };
  }
  let cached = read();

  function resize(desired: number): void {
    simulation.scale(desired, name);
    cached = { ...cached, desired };
  }

  /** It expects a missing instance only above the number that the group lists, in whatever state. */
  function refresh(): void {
    cached = read();
    const hasFailed = cloud.autoScaling.activities(name)[0]?.status === 'Failed';
    if (!hasFailed || cached.desired <= cached.instances.length) return;
    resize(cached.instances.length);
    autoscaler.hasBackedOff = true;
  }

  function scaleUp(): void {
    const { store } = simulation.cluster;
    const listed = cached.instances.flatMap(({ id }) => store.nodes.get(id) ?? []);
    const counted = listed.filter(({ annotations }) => annotations['k8s.io/cluster-autoscaler-enabled'] !== 'false');
    const upcoming = Math.max(cached.desired - counted.length, 0);
    const runsPods = ({ name }) => store.pods.list().some((pod) => pod.node === name && !pod.isTerminating);
    const usable = store.nodes
      .list()
      .filter((node) => node.labels['muster/group'] === name && node.isReady && (!node.isCordoned || runsPods(node)));
    const desired = Math.min(cached.desired + autoscaler.load - usable.length - upcoming, cached.maxSize);
    if (desired > cached.desired) resize(desired);
  }

  clock.after(SCAN_INTERVAL, function scan() {
    clock.after(SCAN_INTERVAL, scan);
    if (clock.now() >= cached.readAt + CACHED_FOR) refresh();
    if (!autoscaler.hasBackedOff) scaleUp();
  });
  return autoscaler;
}
