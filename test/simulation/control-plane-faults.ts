/** Faults of the control plane. A fault that lasts returns a function that ends it. */
import type { Cancel } from '../../shared/core/clock.ts';
import type { Simulation } from './simulation.ts';
import { etcdVolumeOf, instances } from './world/actual-state.ts';

/** Its etcd member cannot reach the others, so its API server fails and its kubelet cannot report. */
export function partitionMember(simulation: Simulation, id: string): Cancel {
  const { network, timeline, cluster } = simulation;
  const member = cluster.etcd.members.find(({ name }) => name === id);
  if (!member) throw new Error(`${id} has no etcd member`);
  timeline.note(id, 'is cut off from the other members');
  cluster.etcd.setCutOff(member, true);
  network.stopRenewing(id);
  return () => {
    timeline.note(id, 'is in touch again');
    cluster.etcd.setCutOff(member, false);
    if (!network.liveKubelets.has(id)) return;
    network.renew(id);
    network.resyncKubelets(id);
  };
}

export function failComponent({ cluster: { store }, timeline }: Simulation, component: string, id: string): Cancel {
  function set(isReady: boolean): void {
    const pod = store.pods.get(`kube-system/${component}-${id}`);
    if (pod) store.pods.put({ ...pod, isReady });
  }
  timeline.note(id, `loses its ${component}`);
  set(false);
  return () => set(true);
}

export function corruptVolumeOf(simulation: Simulation, id: string): void {
  simulation.timeline.note('fault', `corrupts the etcd volume of ${id}`);
  void simulation.hosts.disks.corrupt(etcdVolumeOf(simulation, id));
}

/** Every instance there is terminated, none can be launched, and its EBS does not answer. */
export function loseZone(simulation: Simulation, zone: string): Cancel {
  const { cloud, timeline } = simulation;
  timeline.note('fault', `${zone} is lost`);
  cloud.faults.add({ kind: 'no-capacity', zone });
  cloud.faults.add({ kind: 'ebs-outage', zone });
  for (const { id } of instances(simulation)) if (cloud.ec2.instance(id)?.zone === zone) simulation.kill(id);
  return () => {
    cloud.faults.clear('no-capacity');
    cloud.faults.clear('ebs-outage');
  };
}
