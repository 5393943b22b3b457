import { timestamp } from '../../../shared/api/presentation.ts';
import type { WaitStatus } from '../../../shared/api/viewer.ts';
import { MAX_WAITS } from '../../../shared/controller/report.ts';
import type { LaneReport } from '../../../shared/store/table/reports.ts';

export function waitsIn(reports: readonly LaneReport[]): WaitStatus[] {
  return reports.flatMap(({ lane, waits }) =>
    waits.map(({ subject, reason, detail, since, deadline }) => ({
      lane,
      subject,
      reason,
      detail,
      since: timestamp(since),
      deadline: deadline === undefined ? undefined : timestamp(deadline),
    })),
  );
}

export function fullReports(reports: readonly LaneReport[]): LaneReport[] {
  return reports.filter(({ waits }) => waits.length >= MAX_WAITS);
}
