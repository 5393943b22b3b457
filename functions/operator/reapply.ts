import type { Result } from '../../shared/api/operator.ts';
import { pauseStatus } from '../../shared/api/presentation.ts';
import { Refusal } from '../../shared/api/refusal.ts';
import { chartsOf } from '../../shared/spec/spec.ts';
import { wantedNames } from '../../shared/store/addon-objects.ts';
import { addonRequests, declarations } from '../../shared/store/table/addons.ts';
import { pauseOn, pauses } from '../../shared/store/table/pauses.ts';
import type { Context } from './context.ts';

export async function reapply(addon: string, context: Context): Promise<Result<'reapply'>> {
  const { spec, table, clock, wake, commit } = context;
  const names = [
    ...chartsOf(spec).map(({ release }) => release),
    ...wantedNames(spec.addons, await declarations.list(table)),
  ];
  if (!names.includes(addon)) {
    throw new Refusal(`${spec.name} has no add-on ${JSON.stringify(addon)}: it has ${names.join(', ') || 'none'}`);
  }
  const pause = pauseOn(await pauses.list(table));
  await commit(addonRequests.put(addon, { name: addon, at: clock.now() }), addon);
  await wake('addons');
  return { addon, heldBy: pause && pauseStatus(pause) };
}
