/** Kubernetes refuses one verb on one resource for a long time, as a policy, a quota or a lost role binding would. */
import type { Manifest } from '../../../../shared/clients/kubernetes/types.ts';
import { type Cancel, MINUTE } from '../../../../shared/core/clock.ts';
import { targets } from '../../world/actual-state.ts';
import type { Call } from '../../world/wire.ts';
import type { World } from '../../world/world.ts';
import type { Operation } from './operation.ts';

export const MAX_REFUSAL = 25 * MINUTE;

/** Methods of the client that make the same request. */
const SAME_AS: Readonly<Record<string, string>> = { nodesNamed: 'nodes', podsOn: 'podsIn', amend: 'apply' };

/** Like `deleteNode` or `apply ConfigMap`. Undefined for a call that is about no resource. */
export function requestOf({ service, name, args }: Call): string | undefined {
  const method = name.slice(service.length + 1);
  if (service !== 'kubernetes' || method === 'isReady') return undefined;
  const verb = SAME_AS[method] ?? method;
  return verb === 'apply' ? `apply ${(args[0] as Manifest).kind}` : verb;
}

/** Only an API server that is up can refuse. The control-plane lane also calls those that are no target yet. */
function canAnswer(world: World, { process }: Call): boolean {
  const hosts = process.lane === 'control-plane' ? world.hosts.of('control-plane') : targets(world);
  return hosts.some(({ address }) => world.network.isApiReady(address));
}

export function forbidRequest(world: World, request: string): Cancel {
  const { wire, timeline } = world;
  timeline.note('fault', `Kubernetes refuses ${request}`);
  const end = wire.intercept((call) =>
    requestOf(call) === request && canAnswer(world, call) ? 'forbidden' : undefined,
  );
  return () => {
    timeline.note('fault', `Kubernetes allows ${request} again`);
    end();
  };
}

/** Chooses among the requests as each is first made, so that the refusal meets one that is needed. */
export const forbidOneRequest: Operation = (simulation, rng) => {
  const passed = new Set<string>();
  const stopChoosing = simulation.wire.intercept((call) => {
    const request = requestOf(call);
    if (!request || passed.has(request)) return undefined;
    passed.add(request);
    if (!rng.chance(call.isWrite ? 0.2 : 0.06)) return undefined;
    stopChoosing();
    simulation.clock.after(rng.between(5 * MINUTE, MAX_REFUSAL), forbidRequest(simulation, request));
    return 'forbidden';
  });
  simulation.clock.after(5 * MINUTE, stopChoosing);
};
