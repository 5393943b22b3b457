import { timestamp } from '../../shared/api/presentation.ts';
import { describeCaller, type Explanation, OUTPUT_FORMAT } from '../../shared/api/viewer.ts';
import type { TableReader } from '../../shared/clients/aws/table.ts';
import { ROLES } from '../../shared/core/names.ts';
import { type CommandRecord, commands, EVERY_INSTANCE } from '../../shared/store/table/commands.ts';
import {
  type JoinRecord,
  joinRecords,
  type LeaveRecord,
  leaveRecords,
  type Outcome,
  outcomes,
  type TimelineEntry,
} from '../../shared/store/table/lifecycle.ts';
import { type LaneReport, reports } from '../../shared/store/table/reports.ts';
import { waitsIn } from './status/waits.ts';

interface History {
  readonly join?: JoinRecord | Outcome;
  readonly leave?: LeaveRecord | Outcome;
  readonly reports: readonly LaneReport[];
  readonly commands: readonly CommandRecord[];
}

const COMMANDS_READ = 1000;

/**
 * Lifecycle records are read before outcomes, so that one that closes meanwhile is still found. Where both exist, the
 * record wins: a worker that joins again after a restore still has the outcome of its first join.
 */
export async function readHistory(table: TableReader, id: string): Promise<History> {
  const [joining, leaving] = await Promise.all([
    Promise.all(ROLES.map((role) => joinRecords(role).get(table, id))),
    Promise.all(ROLES.map((role) => leaveRecords(role).get(table, id))),
  ]);
  const [joined, left, laneReports, given] = await Promise.all([
    outcomes('join').get(table, id),
    outcomes('leave').get(table, id),
    reports.list(table),
    commands.last(table, COMMANDS_READ),
  ]);
  const [join, leave] = [joining.find(Boolean) ?? joined, leaving.find(Boolean) ?? left];
  return { join, leave, reports: laneReports, commands: given };
}

export function explain(history: History, now: number): Explanation | null {
  const { join, leave } = history;
  const lifecycle = join ?? leave;
  if (!lifecycle) return null;
  const { instanceId, group } = lifecycle;
  return {
    format: OUTPUT_FORMAT,
    at: timestamp(now),
    instanceId,
    group,
    state: stateOf(history),
    reason: join && ('result' in join ? join.reason : join.failure),
    timeline: [...(join?.timeline ?? []), ...(leave?.timeline ?? []), ...commandsAbout(lifecycle, history)]
      .sort((a, b) => a.at - b.at)
      .map(({ at, text }) => ({ at: timestamp(at), text })),
    waits: waitsIn(history.reports).filter(({ subject }) => subject.startsWith(instanceId)),
    output: join?.output,
  };
}

/** The commands that named the instance, its group or the whole cluster while the instance existed. */
function commandsAbout(lifecycle: Pick<Outcome, 'instanceId' | 'group'>, history: History): TimelineEntry[] {
  const { instanceId, group } = lifecycle;
  const { join, leave } = history;
  const from = join?.timeline[0]?.at ?? 0;
  const end = leave ?? (join && 'result' in join && join.result !== 'joined' ? join : undefined);
  const to = end && 'result' in end ? end.at : Number.POSITIVE_INFINITY;
  return history.commands
    .filter(({ subject, at }) => [instanceId, group, EVERY_INSTANCE].includes(subject ?? '') && at >= from && at <= to)
    .map(({ at, command, by }) => ({ at, text: `"${command}" was run ${describeCaller(by)}` }));
}

/** A failed launch is reported as such, even after the instance has left. */
function stateOf({ join, leave }: History): Explanation['state'] {
  const joinState = join && 'result' in join ? join.result : 'joining';
  if (!leave || joinState === 'abandoned' || joinState === 'interrupted') return joinState;
  return 'result' in leave ? 'left' : 'leaving';
}
