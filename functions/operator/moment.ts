/** Which moment `muster restore --to` means, and which snapshots lead up to it. */
import * as z from 'zod';
import { timestamp } from '../../shared/api/presentation.ts';
import { Refusal } from '../../shared/api/refusal.ts';
import type { Snapshot } from '../../shared/clients/snapshots/snapshots.ts';
import { DURATION_PATTERN, parseDuration } from '../../shared/core/duration.ts';
import { discardedBy, type Restore } from '../../shared/store/undo.ts';

/** ISO 8601 with or without its separators, and with the spaces that `date` and logs put in it. */
const TIME =
  /^(\d{4})-?(\d\d)-?(\d\d)(?:[T ](\d\d):?(\d\d)(?::?(\d\d)(?:[.,](\d+))?)?)? ?(?:(Z|UTC)|([+-]\d\d)(?::?(\d\d))?)?$/i;
const FORMS =
  'write a time like 2030-12-24T18:15:00Z or 2030-12-24T19:15+01:00, or how long ago it was, like 10m or 1h30m';

export interface History {
  readonly now: number;
  /** Newest first. */
  readonly snapshots: readonly Snapshot[];
  readonly restores: readonly Restore[];
}

/** The snapshots that the cluster's state at that moment came from, newest first. There is at least one. */
export function snapshotsBefore(text: string, history: History): { moment: number; candidates: Snapshot[] } {
  const { now, snapshots, restores } = history;
  const refusal = (why: string): Refusal => new Refusal(`${why}. ${describeRange(snapshots)}`);
  const moment = parseMoment(text.trim(), now);
  if (typeof moment === 'string') throw refusal(`${JSON.stringify(text)} ${moment}`);
  if (moment > now) throw refusal(`${timestamp(moment)} is in the future: it is ${timestamp(now)} now`);

  const leftBy = (some: readonly Restore[]): Snapshot[] =>
    snapshots.filter(({ takenAt }) => takenAt <= moment && !discardedBy(takenAt, some));
  const candidates = leftBy(restores.filter(({ at }) => at <= moment));
  const [asItWas] = candidates;
  if (!asItWas) throw refusal(`there is no snapshot from before ${moment > 0 ? timestamp(moment) : text}`);
  const restore = discardedBy(asItWas.takenAt, restores);
  if (!restore) return { moment, candidates };

  const [kept] = leftBy(restores);
  const choices = [`"muster restore ${asItWas.id}" for the cluster as it was then`];
  if (kept) choices.push(`"muster restore ${kept.id}" for the last state before then that was kept`);
  const span = `is in a span that the restore of ${timestamp(restore.at)} threw away`;
  throw refusal(`${timestamp(moment)} ${span}: run ${choices.join(', or ')}`);
}

/** The time, or what is wrong with the text. No zone is assumed, since an hour's error restores the wrong state. */
function parseMoment(text: string, now: number): number | string {
  const ago = text.replace(/ ago$/, '');
  if (DURATION_PATTERN.test(ago)) return now - parseDuration(ago);
  const [, year, month, day, hour, minute, second = '00', fraction = '0', utc, hours, minutes = '00'] =
    TIME.exec(text) ?? [];
  if (!year) return `is not a time: ${FORMS}`;
  const date = `${year}-${month}-${day}`;
  if (!hour) return `is a whole day: add the time and its zone, like ${date}T18:15:00Z`;
  const local = `${date}T${hour}:${minute}:${second}`;
  if (!utc && !hours) return `has no time zone: write ${local}Z for UTC, or add your offset, like ${local}+01:00`;
  const full = `${local}.${fraction}${utc ? 'Z' : `${hours}:${minutes}`}`;
  return z.iso.datetime({ offset: true }).safeParse(full).success ? Date.parse(full) : 'is a time that does not exist';
}

export function describeRange(newestFirst: readonly Snapshot[]): string {
  const [newest, oldest] = [newestFirst[0], newestFirst.at(-1)];
  if (!newest || !oldest) return 'There is no snapshot that this cluster can restore';
  return `The snapshots that this cluster can restore range from ${timestamp(oldest.takenAt)} to ${timestamp(newest.takenAt)}`;
}
