import { NEWER, OLDER } from '../../chaos/operations/rollouts.ts';
import { deploy } from '../../deploys.ts';
import type { Simulation } from '../../simulation.ts';
import { apiOf, beforeEachPass, type Mutant, withKubernetes, withSnapshot } from '../mutant.ts';
import { addWorker } from '../scenarios.ts';

const shape = { settings: { kubernetesVersion: OLDER } };
const upgrade = (simulation: Simulation) => deploy(simulation, { kubernetesVersion: NEWER });

export const MUTANTS: Mutant[] = [
  {
    flaw: 'gives a worker the new version before the control-plane nodes',
    violation: ', ahead of the API server of',
    shape,
    alter: withSnapshot('join', (world) => ({
      ...world,
      init: { ...world.init, kubernetesVersion: NEWER },
      spec: { ...world.spec, kubernetesVersion: NEWER },
    })),
    scenario: addWorker,
  },
  {
    flaw: 'upgrades kube-proxy before the control-plane nodes',
    violation: `kube-proxy is at ${NEWER}, ahead of the API server of`,
    shape,
    alter: beforeEachPass('control-plane', (context) =>
      apiOf(context).amend({
        apiVersion: 'apps/v1',
        kind: 'DaemonSet',
        metadata: { namespace: 'kube-system', name: 'kube-proxy' },
        spec: { template: { spec: { containers: [{ image: `kube-proxy:v${NEWER}` }] } } },
      }),
    ),
  },
  {
    flaw: 'leaves the old version in kubeadm-config',
    violation: 'while kubeadm-config says',
    shape,
    alter: withKubernetes((real) => ({
      apply: async (manifest) =>
        manifest.metadata.name === 'kubeadm-config' && JSON.stringify(manifest).includes(NEWER)
          ? undefined
          : real.apply(manifest),
      read: async (objects) => [...objects],
    })),
    scenario: upgrade,
  },
];
