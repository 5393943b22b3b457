import type { Write } from '../../shared/clients/aws/table.ts';
import type { Node } from '../../shared/clients/kubernetes/types.ts';
import type { Pass } from '../../shared/controller/lane.ts';
import { CONTROL_PLANE_GROUP } from '../../shared/core/names.ts';
import { terminateOrAbandon } from '../../shared/nodes/state/terminate.ts';
import { ifUnchanged } from '../../shared/store/collection.ts';
import { recordingRejoin, rejoins } from '../../shared/store/table/rejoins.ts';
import {
  type Notice,
  noticeId,
  notices,
  replacements,
  shortfalls,
  suspicions,
} from '../../shared/store/table/replacements.ts';
import { committing, condemnations, replaceRequests } from '../../shared/store/table/requests.ts';
import type { Finish, ReconcileAction } from './actions.ts';
import type { ReconcileClients } from './clients.ts';
import { isUndone } from './replacement/rollback.ts';

type Context = Pass & ReconcileClients;

export async function applyReconcile(action: ReconcileAction, context: Context): Promise<void> {
  const { autoScaling, spec, clock, save, wake } = context;
  const kubernetes = context.kubernetes(spec.apiHost);
  const id = action.subject;
  switch (action.kind) {
    case 'approve-serving':
      return kubernetes.decide(action.request, 'Approved', `EC2 lists its names and addresses for ${id}`);
    case 'deny-serving':
      return kubernetes.decide(action.request, 'Denied', action.objection);
    case 'mark-node':
      if (action.isNewNode) await recordNewNode(action.node, context);
      return kubernetes.patchNode(action.node, action.patch);
    case 'shield-node':
    case 'annotate-node':
      return kubernetes.patchNode(action.node, action.patch);
    case 'suspect':
      return save(suspicions.put(id, action.suspicion));
    case 'clear-suspicion':
      return save(suspicions.remove(id));
    case 'record-replacement': {
      const { replacement, node } = action;
      await save(replacements.put(id, replacement));
      const event = { type: 'Normal', reason: 'Replacing', message: replacement.reason, at: clock.now() } as const;
      // An Event only informs, so its failure is not the replacement's.
      if (node) await kubernetes.recordEvent(node, event).catch(() => undefined);
      return;
    }
    case 'register-worker':
      return context.targetsOf(action.arn).register(id);
    case 'set-aside':
      return autoScaling.setAside(action.instance);
    case 'commit-replace-request':
      return save(committing('worker', action.request, true));
    case 'condemn-worker':
      await save(condemnations.put(id, action.condemnation));
      return wake('leave');
    case 'call-off': {
      const { replacement } = action;
      await save(condemnations.remove(id), replacement ? replacements.put(id, replacement) : replacements.remove(id));
      return wake('leave');
    }
    case 'terminate-worker':
      return autoScaling.terminate(action.instance, { shrink: false });
    case 'retreat':
      return retreat(action, context);
    case 'finish-retreat':
      return finishRetreat(action, context);
    case 'correct-capacity':
      await noteChange(action, context);
      return autoScaling.decrement(action.group.awsName);
    case 'restore-capacity':
      await noteChange(action, context);
      return autoScaling.increment(action.group.awsName);
    case 'record-shortfall':
      return save(shortfalls.put(id, action.shortfall));
    case 'raise-maximum':
      await save(shortfalls.put(id, action.shortfall));
      return autoScaling.setMaximum(action.group, action.shortfall.raised.to);
    case 'end-shortfall':
      if (action.restore) await autoScaling.setMaximum(action.restore.group, action.restore.maximum);
      return save(shortfalls.remove(id));
    case 'define-resource':
      return kubernetes.apply(action.definition);
    case 'show-resource':
      for (const manifest of action.manifests) await kubernetes.apply(manifest);
      return;
    case 'remove-resource':
      return context.resources(spec.apiHost).remove(action.of, action.name);
    case 'forward-notice': {
      const request = { instanceId: id, group: CONTROL_PLANE_GROUP, at: clock.now() };
      await save(replaceRequests('control-plane').put(id, request), dropping(action.notice));
      return wake('control-plane');
    }
    case 'drop-notice':
      return save(dropping(action.notice));
    case 'forget-instance':
      return save(
        ...[replacements, condemnations, suspicions].map((kept) => kept.remove(id)),
        ...(action.request ? [ifUnchanged(action.request, replaceRequests('worker').remove(id))] : []),
        ...action.notices.map(dropping),
      );
  }
}

/** A snapshot can bring back an earlier Node that had not been marked yet. */
async function recordNewNode({ name, createdAt }: Node, { table, save }: Context): Promise<void> {
  const latest = await rejoins.get(table, name);
  if (createdAt > (latest?.at ?? 0)) await save(recordingRejoin(name, createdAt));
}

/** A later notice of the same kind has the same id. */
function dropping(notice: Notice): Write {
  return ifUnchanged(notice, notices.remove(noticeId(notice)));
}

async function retreat(action: ReconcileAction & { kind: 'retreat' }, context: Context): Promise<void> {
  const { subject, instance, group, successor, replacement } = action;
  const { autoScaling, save } = context;
  await save(replacements.put(subject, replacement));
  if (replacement.retreat.lowersMinimum) await autoScaling.setMinimum(group, group.desired - 1);
  await terminateOrAbandon(context, successor, { shrink: true });
  await finishRetreat({ subject, group, replacement, toBringBack: instance }, context);
}

async function finishRetreat(finish: Finish, context: Context): Promise<void> {
  const { autoScaling, spec, save } = context;
  const { subject, group, toBringBack, goesOn } = finish;
  const { retreat, ...before } = finish.replacement;
  const settings = spec.groups.find(({ name }) => name === group?.name);
  if (toBringBack) await autoScaling.bringBack(toBringBack);
  if (retreat.lowersMinimum && settings && group?.maxSize) await autoScaling.setMinimum(group, settings.minSize);
  if (toBringBack && !isUndone(await autoScaling.groups(spec.name), subject, retreat))
    return noteChange(finish, context);
  await save(goesOn ? replacements.put(subject, before) : replacements.remove(subject));
}

function noteChange({ subject, replacement }: Finish, { save, clock }: Context): Promise<void> {
  const retreat = { ...replacement.retreat, changedAt: clock.now() };
  return save(replacements.put(subject, { ...replacement, retreat }));
}
