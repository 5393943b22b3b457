import { describe } from 'vitest';
import { memoryEtcd } from '../../../lab/light/etcd-membership.ts';
import { SECOND } from '../../../shared/core/clock.ts';
import { memoryKubernetes } from '../kubernetes/api.ts';
import { aCluster, CONTROL_PLANE, firstInService, launched, WORKERS } from '../scenarios/support/cluster.ts';
import { disruptionContract } from './disruption.ts';
import { etcdContract } from './etcd.ts';
import type { Eventually } from './eventually.ts';
import { kubernetesContract } from './kubernetes.ts';

/** Its lanes are stopped, so that only the contract changes anything. */
async function aClusterAtRest() {
  const simulation = await aCluster({ controlPlanes: 3, workers: 1 });
  simulation.wire.intercept(() => 'killed-before');
  const eventually: Eventually = async (assertion) => {
    for (let tries = 0; tries < 60; tries++) {
      if (
        await assertion().then(
          () => true,
          () => false,
        )
      )
        return;
      await simulation.runFor(SECOND);
    }
    await assertion();
  };
  return { simulation, eventually };
}

describe('the in-memory Kubernetes', () => {
  async function subject() {
    const { simulation, eventually } = await aClusterAtRest();
    const kubernetes = memoryKubernetes(() => simulation.cluster.store);
    return { kubernetes, node: firstInService(simulation, WORKERS), eventually };
  }
  kubernetesContract(subject);
  disruptionContract(subject);
});

describe('the in-memory etcd', () => {
  etcdContract(async () => {
    const { simulation, eventually } = await aClusterAtRest();
    const { etcd } = simulation.cluster;
    const address = (index: number) => launched(simulation, CONTROL_PLANE, index).address;
    return {
      etcd: memoryEtcd(() => etcd),
      addresses: [address(0), address(1), address(2)],
      addLearner: async (at) => etcd.addLearner(at),
      eventually,
    };
  });
});
