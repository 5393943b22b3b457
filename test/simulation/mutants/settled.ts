import { deployWorkers } from '../deploys.ts';
import { installWebhook } from '../kubernetes/admission.ts';
import { replace } from '../operator.ts';
import { restoreAndUndo } from '../scenarios/recovery-setting.ts';
import { CONTROL_PLANE, firstInService, WORKERS } from '../scenarios/setting.ts';
import type { Simulation } from '../simulation.ts';
import { deployGroup } from '../world/asking.ts';
import { type Mutant, seeing, skipping, withKubernetes } from './mutant.ts';
import { addWorker } from './stories.ts';

const shape = { workers: 1 };
const removeWorker = (simulation: Simulation) => simulation.scale(0);

export const MUTANTS: Mutant[] = [
  {
    flaw: 'leaves a node exempt from a webhook',
    violation: 'a webhook still has the condition',
    alter: withKubernetes((real) => ({
      async setMatchConditions(changed) {
        if (changed.matchConditions.flat().length > 1) await real.setMatchConditions(changed);
      },
    })),
    story(simulation) {
      installWebhook(simulation.cluster.store);
      addWorker(simulation);
    },
  },
  { flaw: 'deletes no Node', violation: 'is left over', shape, alter: skipping('delete-node'), story: removeWorker },
  { flaw: 'closes no departure', violation: 'is open', shape, alter: skipping('close-leave'), story: removeWorker },
  {
    flaw: 'approves no serving certificate',
    violation: 'is not decided',
    alter: skipping('approve-serving'),
    story: addWorker,
  },
  {
    flaw: 'keeps the records of a worker that has gone',
    violation: 'a replacement of',
    shape,
    alter: skipping('forget-instance'),
    story: (simulation) => replace(simulation, firstInService(simulation, WORKERS)),
  },
  {
    flaw: "does not follow a group's labels",
    violation: 'lacks the label team',
    shape,
    alter: skipping('mark-node'),
    story: (simulation) => deployGroup(simulation, { labels: { team: 'web' } }),
  },
  {
    flaw: 'leaves a worker with the Node of an earlier join',
    violation: 'has the Node of an earlier join',
    alter: seeing('join', (world) => ({ ...world, staleWorkers: [] })),
    story: restoreAndUndo,
  },
  {
    flaw: 'rolls no worker',
    violation: 'is outdated',
    shape,
    alter: skipping('record-replacement'),
    story: (simulation) => deployWorkers(simulation, { diskSize: 99 }),
  },
  {
    flaw: 'protects no control plane',
    violation: 'is not protected',
    alter: skipping('protect'),
    story: (simulation) =>
      simulation.cloud.autoScaling.protect(CONTROL_PLANE, [firstInService(simulation, CONTROL_PLANE)], false),
  },
];
