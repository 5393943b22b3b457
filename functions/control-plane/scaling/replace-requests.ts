/** A request to replace a control-plane node can be cancelled until etcd's membership is changed for it. */
import type { Instance } from '../../../shared/clients/aws/auto-scaling.ts';
import { act, combine, type Step } from '../../../shared/controller/plan.ts';
import type { ReplaceRequest } from '../../../shared/store/table/requests.ts';
import type { OwnAction } from '../actions.ts';
import { votersOf } from '../etcd/membership.ts';
import { type ControlPlane, currentSize, inService, joinInProgress, memberOf } from '../state/world.ts';

function setCommitted(request: ReplaceRequest, isCommitted: boolean): Step<OwnAction> {
  if ((request.isCommitted ?? false) === isCommitted) return undefined;
  return act({ kind: 'commit-replace-request', subject: request.instanceId, request, isCommitted });
}

/** Undefined once the request to replace this instance, if there is one, can no longer be cancelled. */
export function commitReplacement({ replaceRequests }: ControlPlane, instance?: Instance): Step<OwnAction> {
  const request = replaceRequests.find(({ instanceId }) => instanceId === instance?.id);
  return request && setCommitted(request, true);
}

/** After a successor has failed to join, the cluster is as it was, and the request can be cancelled again. */
export function reopenRequests(world: ControlPlane): Step<OwnAction> {
  const serving = inService(world);
  if (joinInProgress(world) || Math.max(votersOf(world).length, serving.length) > currentSize(world)) return undefined;
  const staying = world.replaceRequests.filter(
    ({ instanceId }) => serving.some(({ id }) => id === instanceId) && memberOf(world, instanceId)?.isHealthy,
  );
  return combine(staying.map((request) => setCommitted(request, false)));
}
