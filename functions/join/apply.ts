import { applyJoinAction, sendJoin } from '../../shared/join/apply.ts';
import type { JoinClients } from '../../shared/join/clients.ts';
import { joinFiles } from '../../shared/join/kubeadm.ts';
import { specToSend } from '../../shared/join/revisions.ts';
import type { Pass } from '../../shared/lane/lane.ts';
import { recordingRejoin } from '../../shared/store/table/rejoins.ts';
import type { WorkerJoinAction } from './plan.ts';

export async function applyJoin(action: WorkerJoinAction, context: Pass & JoinClients): Promise<void> {
  const kubernetes = context.kubernetes(context.spec.apiHost);
  if (action.kind !== 'send-join') return applyJoinAction(action, context, kubernetes);
  const { record } = action.joiner;
  // Without a token's id, this attempt has registered no Node yet.
  if (record.attempt.number > 1 && !record.attempt.tokenId)
    await context.save(recordingRejoin(record.instanceId, context.clock.now()));
  return sendJoin(context, kubernetes, action.joiner, async (token) => {
    const { authority } = await context.identity();
    return joinFiles(
      action.joiner.instance,
      { ...context, spec: specToSend(action.joiner) },
      { token: token.value, authority },
    );
  });
}
