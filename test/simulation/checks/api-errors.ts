/** While Kubernetes keeps refusing a call, a wait shows its error, and no join fails with another reason. */
import type { Write } from '../../../shared/clients/aws/table.ts';
import { FORBIDDEN } from '../kubernetes/forbidden.ts';
import { isTearingDown, waits } from '../world/actual-state.ts';
import type { World } from '../world/world.ts';
import { EXPLAINED_WITHIN, MAX_PASS } from './tolerances.ts';

export function checkApiErrors(world: World): void {
  const { wire, clock } = world;
  const refusals = new Map<string, number[]>();
  const refusedFor = new Map<string, number>();
  let shownAt = 0;

  wire.onFault(({ process, name, args }, fate) => {
    // Nothing waits for an Event.
    if (fate !== 'forbidden' || name === 'kubernetes.recordEvent' || isTearingDown(world)) return;
    const now = clock.now();
    // A report is written only when it changes, or has grown old.
    if (waits(world).some(({ detail }) => detail.includes(FORBIDDEN))) shownAt = now;
    const call = `${name} of the ${process.lane} lane`;
    const unexplained = [...(refusals.get(call) ?? []).filter((at) => at > shownAt), now];
    refusals.set(call, unexplained);
    if (unexplained.length > 3 && now - Math.min(...unexplained) > EXPLAINED_WITHIN)
      world.violate(`${call} keeps being refused, and no wait has the answer`);
    if (name !== 'kubernetes.writeSecret') return;
    for (const id of world.hosts.all.keys()) if (JSON.stringify(args).includes(id)) refusedFor.set(id, now);
  });

  wire.onWrite(({ name, args }) => {
    if (name !== 'table.write' || refusals.size === 0) return;
    for (const write of args[0] as Write[]) {
      if (!('put' in write)) continue;
      const { partition, id, body } = write.put;
      if (partition === 'report' && body.includes(FORBIDDEN)) shownAt = clock.now();
      if (!partition.startsWith('join#') || clock.now() - (refusedFor.get(id) ?? 0) > MAX_PASS / 2) continue;
      const { failure = '' } = JSON.parse(body);
      if (failure.startsWith('it did not join within') && !failure.includes(FORBIDDEN))
        world.violate(`${id} could get no token, and was given up for another reason: ${failure}`);
    }
  });
}
