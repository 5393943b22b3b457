/** A step that only saves a join's progress needs no pass of its own, when the next step can save it first. */
import type { Plan } from '../../shared/controller/plan.ts';
import type { JoinRecord } from '../../shared/store/table/lifecycle.ts';
import type { WorkerJoinAction } from './actions.ts';
import type { WorkerJoins } from './observe.ts';

type Planner = (world: WorkerJoins) => Plan<WorkerJoinAction>;

/** Plans again as if those records were saved, and replaces each save with the record or script that follows it. */
export function planAhead(world: WorkerJoins, planner: Planner): Plan<WorkerJoinAction> {
  const plan = planner(world);
  const stored = new Map(world.joins.map(({ id, record }) => [id, record]));
  const advanced = new Map<string, JoinRecord>();
  for (const action of plan.actions) {
    if (action.kind !== 'record' || action.record.kind !== 'join') continue;
    if (leadsToScript(stored.get(action.subject), action.record)) advanced.set(action.subject, action.record);
  }
  if (advanced.size === 0) return plan;

  const joins = world.joins.map((join) => ({ ...join, record: advanced.get(join.id) ?? join.record }));
  const following = new Map<string, WorkerJoinAction>();
  for (const action of planAhead({ ...world, joins }, planner).actions) {
    if (!advanced.has(action.subject)) continue;
    if (action.kind === 'record') following.set(action.subject, action);
    if (action.kind === 'send-prepare' || action.kind === 'send-join')
      following.set(action.subject, { ...action, joiner: { ...action.joiner, isUnsaved: true } });
  }
  const actions = plan.actions.map((action) => (action.kind === 'record' && following.get(action.subject)) || action);
  return { ...plan, actions };
}

/** A later attempt must read the Nodes again after `prepare`, since its earlier kubelet ran until then. */
function leadsToScript(before: JoinRecord | undefined, { deadline, attempt, failure }: JoinRecord): boolean {
  if (failure || attempt.number > 1) return false;
  if (!before) return true;
  if (before.deadline === undefined) return deadline !== undefined;
  return !before.attempt.recipient && attempt.recipient !== undefined;
}
