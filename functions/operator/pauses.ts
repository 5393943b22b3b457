import type { Result } from '../../shared/api/operator.ts';
import { pauseStatus } from '../../shared/api/presentation.ts';
import { Refusal } from '../../shared/api/refusal.ts';
import { LANES } from '../../shared/core/names.ts';
import { EVERY_INSTANCE } from '../../shared/store/table/commands.ts';
import { pauseId, pauses } from '../../shared/store/table/pauses.ts';
import type { Context } from './context.ts';

/** Pausing again changes the reason and the caller, and keeps the time. */
export async function pause(group: string | undefined, reason: string, context: Context): Promise<Result<'pause'>> {
  const { table, clock, commit, by } = context;
  requireGroup(group, context);
  const { at = clock.now() } = (await pauses.get(table, pauseId(group))) ?? {};
  await commit(pauses.put(pauseId(group), { group, reason, at, by }), group ?? EVERY_INSTANCE);
  return { pauses: (await pauses.list(table)).map(pauseStatus) };
}

export async function resume(group: string | undefined, context: Context): Promise<Result<'resume'>> {
  const { table, wake, commit } = context;
  const all = await pauses.list(table);
  const others = all.filter((each) => each.group !== group);
  const wasPaused = others.length < all.length;
  // A pause outlasts the deploy that removes its group, and must still be possible to lift.
  if (wasPaused) {
    await commit(pauses.remove(pauseId(group)), group ?? EVERY_INSTANCE);
    await Promise.all(LANES.map((lane) => wake(lane)));
  } else requireGroup(group, context);
  return { wasPaused, pauses: others.map(pauseStatus) };
}

export function requireGroup(group: string | undefined, { spec }: Context): void {
  const names = spec.groups.map(({ name }) => name);
  if (group === undefined || names.includes(group)) return;
  throw new Refusal(`${spec.name} has no group ${JSON.stringify(group)}: its groups are ${names.join(', ')}`);
}
