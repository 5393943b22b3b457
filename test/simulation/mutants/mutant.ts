/** A mutant is Muster with one flaw, injected from outside the product. These functions inject one. */
import type { Instance } from '../../../shared/clients/aws/auto-scaling.ts';
import type { Kubernetes } from '../../../shared/clients/kubernetes/types.ts';
import type { Pass } from '../../../shared/controller/lane.ts';
import { EMPTY_PLAN } from '../../../shared/controller/plan.ts';
import type { LaneName } from '../../../shared/core/names.ts';
import { isUnknown } from '../../../shared/core/observed.ts';
import type { Spec } from '../../../shared/spec/spec.ts';
import type { ClusterOptions } from '../scenarios/support/cluster.ts';
import type { Simulation } from '../simulation.ts';
import type { Alterations, AnyLane, Clients } from '../world/lambda/lanes.ts';
import type { World } from '../world/world.ts';

export interface Mutant {
  /** Completes "Muster ...". */
  readonly flaw: string;
  /** Part of what the check says. It includes the longest fixed part of that message. A `*` stands for any name. */
  readonly violation: string;
  /** The cluster, which has settled before the flaw comes in. */
  readonly shape?: ClusterOptions;
  /** The flaw is there from the cluster's creation instead. */
  readonly isFromCreation?: boolean;
  /** After the scenario and a minute more. The default is 8 minutes, and less makes the test faster. */
  readonly settlesWithin?: number;
  readonly alter: Alterations;
  /** What happens then. Muster without the flaw must settle after it. */
  scenario?(simulation: Simulation): unknown;
}

export type Context = Pass & Clients;

export function inLane(name: LaneName, change: (lane: AnyLane, world: World) => Partial<AnyLane>): Alterations {
  return { lane: (lane, world) => (lane.name === name ? { ...lane, ...change(lane, world) } : lane) };
}

/** The lane plans from a snapshot that is not true. */
export function withSnapshot(name: LaneName, change: (snapshot) => object): Alterations {
  return inLane(name, (lane) => ({
    async observe(context) {
      const snapshot = await lane.observe(context);
      return isUnknown(snapshot) ? snapshot : change(snapshot);
    },
  }));
}

/** Every lane uses settings other than those that were deployed. */
export function withSpec(change: (spec: Spec) => object): Alterations {
  return {
    lane: (lane) => ({
      ...lane,
      observe: (context) => lane.observe({ ...context, spec: { ...context.spec, ...change(context.spec) } }),
    }),
  };
}

export function withWorkerSettings(change: object): Alterations {
  return withSpec(({ groups }) => ({
    groups: groups.map((group) => (group.role === 'worker' ? { ...group, ...change } : group)),
  }));
}

/** The lane also does this at the start of every pass. */
export function beforeEachPass(name: LaneName, action: (context: Context, world: World) => unknown): Alterations {
  return inLane(name, (lane, world) => ({
    async observe(context) {
      await action(context, world);
      return lane.observe(context);
    },
  }));
}

/** The lane also does this to each instance of the role that is in the state. */
export function forEachInstance(
  name: LaneName,
  { role, state }: Pick<Instance, 'role' | 'state'>,
  action: (context: Context, instance: Instance, world: World) => unknown,
): Alterations {
  return beforeEachPass(name, async (context, world) => {
    const all = (await context.autoScaling.groups(context.spec.name)).flatMap(({ instances }) => instances);
    for (const each of all) if (each.role === role && each.state === state) await action(context, each, world);
  });
}

/** No lane takes an action of these kinds. */
export function skipping(...kinds: string[]): Alterations {
  return {
    lane: (lane) => ({
      ...lane,
      plan(snapshot) {
        const plan = lane.plan(snapshot);
        return { ...plan, actions: plan.actions.filter(({ kind }) => !kinds.includes(kind)) };
      },
    }),
  };
}

/** No lane does anything, from the moment at which this holds. */
export function idling(when: (world: World) => unknown = () => true): Alterations {
  return { lane: (lane, world) => ({ ...lane, plan: (snapshot) => (when(world) ? EMPTY_PLAN : lane.plan(snapshot)) }) };
}

/** Some of the Kubernetes client's methods are replaced. */
export function withKubernetes(change: (real: Kubernetes) => Partial<Kubernetes>): Alterations {
  return {
    clients: (clients) => ({
      ...clients,
      kubernetes(host) {
        const real = clients.kubernetes(host);
        const changed = change(real);
        return new Proxy(real, { get: (_, method) => changed[method] ?? real[method] });
      },
    }),
  };
}

export function apiOf({ kubernetes, spec }: Context): Kubernetes {
  return kubernetes(spec.apiHost);
}
