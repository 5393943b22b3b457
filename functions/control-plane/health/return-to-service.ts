/** Puts back a voter that a person has detached or put on Standby, since it would keep a successor from joining. */
import { act, combine, type Step } from '../../../shared/controller/plan.ts';
import { isServing } from '../../../shared/store/table/cluster.ts';
import type { OwnAction } from '../actions.ts';
import { recordedVoters } from '../state/records.ts';
import { awaitResume, type ControlPlane, groupOf, instanceOf, machineOf } from '../state/world.ts';

export function returnToService(world: ControlPlane): Step<OwnAction> {
  if (!isServing(world.init)) return undefined;
  return combine(
    recordedVoters(world).map(({ name }) => {
      const step = nextStep(world, name);
      return step && (awaitResume(world, name, 'putting it back in service') ?? step);
    }),
  );
}

function nextStep(world: ControlPlane, subject: string): Step<OwnAction> {
  const [group, instance, machine] = [groupOf(world), instanceOf(world, subject), machineOf(world, subject)];
  const isOutside = instance ? instance.state === 'Standby' : machine?.isDetached;
  if (!group || !isOutside) return undefined;
  if (machine?.state === 'stopped') return act({ kind: 'start-machine', subject });
  if (machine?.state !== 'running') return undefined;
  return instance ? act({ kind: 'exit-standby', subject, instance }) : act({ kind: 'attach', subject, group });
}
