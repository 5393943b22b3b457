import type { World } from '../world/world.ts';
import { checkAddons } from './addons.ts';
import { checkAlarms } from './alarms.ts';
import { checkBudgets } from './budgets.ts';
import { checkCalls } from './calls.ts';
import { checkCauses } from './causes.ts';
import { checkControlPlanes } from './control-planes.ts';
import { checkDeletions } from './deletions.ts';
import { checkFounders } from './founders.ts';
import { checkHooks } from './hooks.ts';
import { checkInit } from './init.ts';
import { trackLifecycles } from './lifecycles.ts';
import { checkMembership } from './membership.ts';
import { checkRecords } from './records.ts';
import { checkRecovery } from './recovery.ts';
import { checkRestores } from './restores.ts';
import { checkRevisions } from './revisions.ts';
import { checkRollouts } from './rollouts.ts';
import { checkSecrets } from './secrets.ts';
import { checkSkew } from './skew.ts';
import { checkTargets } from './targets.ts';
import { checkWaits } from './waits.ts';

/** Sets every check to judge each side effect as it arrives. Answers with those that judge the state after a step. */
export function watchPromises(world: World): (() => void)[] {
  const inStateSince = trackLifecycles(world);
  checkHooks(world);
  checkSkew(world);
  checkBudgets(world, inStateSince);
  checkDeletions(world);
  checkRecords(world);
  checkAddons(world);
  checkTargets(world);
  checkWaits(world, inStateSince);
  checkAlarms(world);
  checkCauses(world);
  checkCalls(world);
  return [
    checkInit(world),
    checkFounders(world),
    checkMembership(world),
    checkControlPlanes(world),
    checkRecovery(world),
    checkRestores(world),
    checkRollouts(world),
    checkRevisions(world),
    checkSecrets(world),
  ];
}
