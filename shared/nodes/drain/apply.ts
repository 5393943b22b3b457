import type { Kubernetes } from '../../clients/kubernetes/types.ts';
import type { Pass } from '../../controller/lane.ts';
import { DAY } from '../../core/clock.ts';
import { describeError } from '../../core/errors.ts';
import { closing, dropping, droppingCopies, noted, saving } from '../../store/table/lifecycle.ts';
import { type RefusalRecord, refusals } from '../../store/table/refusals.ts';
import { applyFleetAction } from '../state/apply.ts';
import type { FleetClients } from '../state/clients.ts';
import { type Eviction, isLeaveAction, type LeaveAction } from './actions.ts';
import { publish } from './events.ts';

export async function applyLeaveAction(
  action: LeaveAction,
  context: Pass & FleetClients,
  kubernetes: Kubernetes,
): Promise<void> {
  if (!isLeaveAction(action)) return applyFleetAction(action, context);
  const { autoScaling, spec, clock, save, wake } = context;
  // First, since a step that is done is not planned again, and the same Event twice makes one.
  if (action.news && action.kind !== 'cordon') await publish(action.news, kubernetes, clock);
  switch (action.kind) {
    case 'note':
      return save(saving(action.record));
    case 'cordon':
      return cordon(action, context, kubernetes);
    case 'uncordon':
    case 'mark-out-of-service':
      return kubernetes.patchNode(action.node, action.patch);
    case 'detach-pod':
    case 'reattach-pod':
      return kubernetes.patchPod(action.pod, action.patch);
    case 'evict':
      return evict(action, context, kubernetes);
    case 'delete-pod':
      return kubernetes.deletePod(action.pod, action.gracePeriod);
    case 'report-emptied':
      await save(saving(action.record));
      return wake('reconcile');
    case 'continue-termination': {
      const wasWaiting = await autoScaling.complete(spec.name, action.instance, 'terminate', 'CONTINUE');
      const text = wasWaiting ? 'its terminate hook got CONTINUE' : 'its terminate hook was no longer waiting';
      return save(saving(noted({ ...action.record, isReleased: true }, clock.now(), text)));
    }
    case 'delete-node':
      return kubernetes.deleteNode(action.node);
    case 'close-leave': {
      const { record, finalizers } = action;
      const text = finalizers
        ? `gone, but finalizers keep its Node: ${finalizers.join(', ')}`
        : 'gone, with no Node left';
      return save(...closing(noted(record, clock.now(), text), 'left', clock.now()), ...droppingCopies(record));
    }
    case 'forget-leave':
      return save(dropping(action.record));
  }
}

/** Any failure counts as a refusal, since a webhook that hangs outlasts the call. */
async function cordon(action: LeaveAction & { kind: 'cordon' }, pass: Pass, kubernetes: Kubernetes): Promise<void> {
  const { node, patch, refused, news } = action;
  try {
    await kubernetes.patchNode(node, patch);
  } catch (error) {
    return saveRefusal(pass, {
      message: describeError(error),
      isByBudget: false,
      podUid: node.uid,
      count: refused + 1,
    });
  }
  if (news) await publish(news, kubernetes, pass.clock);
  if (refused > 0) await pass.save(refusals.remove(node.uid));
}

async function evict({ pod, budgetVersion, refused }: Eviction, pass: Pass, kubernetes: Kubernetes): Promise<void> {
  const refusal = await kubernetes.evict(pod);
  if (refusal) await saveRefusal(pass, { ...refusal, podUid: pod.uid, count: refused + 1, budgetVersion });
}

function saveRefusal({ clock, save }: Pass, refusal: Omit<RefusalRecord, 'at'>): Promise<void> {
  const at = clock.now();
  return save(refusals.put(refusal.podUid, { ...refusal, at }, at + DAY));
}
