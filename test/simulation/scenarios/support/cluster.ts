/** Builders and queries that the scenarios share. */
import type { Stage } from '../../../../lab/scripted/profile.ts';
import type { Clock } from '../../../../shared/core/clock.ts';
import type { SimulationOptions } from '../../simulation.ts';
import { Simulation } from '../../simulation.ts';
import { inService, waits } from '../../world/actual-state.ts';
import type { Host, HostProfile } from '../../world/hosts.ts';
import type { Call, CallFault } from '../../world/wire.ts';

export const CONTROL_PLANE = 'control-plane';
export const WORKERS = 'general';

export interface ClusterOptions extends SimulationOptions {
  readonly controlPlanes?: 1 | 3 | 5;
  readonly workers?: number;
}

/** Its groups are not created yet. */
export function anAccount({ controlPlanes = 1, settings, ...options }: ClusterOptions = {}): Simulation {
  return new Simulation({ ...options, settings: { controlPlane: { size: controlPlanes }, ...settings } });
}

export function aCluster(shape: ClusterOptions = {}): Promise<Simulation> {
  return anAccount(shape)
    .create(shape.workers ?? 0)
    .settle();
}

export async function anHaCluster(shape: ClusterOptions = {}) {
  const simulation = await aCluster({ controlPlanes: 3, ...shape });
  const [a = '', b = '', c = '', ...rest] = memberNames(simulation);
  return { simulation, a, b, c, rest };
}

/** The machine of the group's nth launch, counted from 0. */
export function launched(simulation: Simulation, group: string, index = 0): Host {
  const host = simulation.hosts.of(group)[index];
  if (!host) throw new Error(`${group} has not launched ${index + 1} instances`);
  return host;
}

export function firstInService(simulation: Simulation, group: string): string {
  return inService(simulation, group)[0] ?? '';
}

export function givenLaunch(simulation: Simulation, group: string, index: number, profile: HostProfile): void {
  simulation.hosts.profileOf = (launch) => (launch.group === group && launch.index === index ? profile : undefined);
}

export function failing(weak: Stage): HostProfile {
  return { profile: (stage) => (stage === weak ? 'fails' : undefined) };
}

export function taking(time: number, slow: Stage): HostProfile {
  return { profile: (stage) => (stage === slow ? time : undefined) };
}

export function scriptsRun({ machine }: Host): string[] {
  return machine.runs.map(({ script }) => script);
}

export function reasonsOf(simulation: Simulation, id: string): string[] {
  return waits(simulation).flatMap(({ subject, reason }) => (subject === id ? [reason] : []));
}

/** Fills with the calls of that name that arrive from now on. */
export function recordCalls(simulation: Simulation, name: string): (Call & { at: number })[] {
  const calls: (Call & { at: number })[] = [];
  simulation.wire.onWrite((call) => call.name === name && calls.push({ ...call, at: simulation.clock.now() }));
  return calls;
}

export function failNextCall(simulation: Simulation, name: string, fate: CallFault): void {
  const end = simulation.wire.intercept((call) => {
    if (call.name !== name) return undefined;
    end();
    return fate;
  });
}

export function tokens(simulation: Simulation): string[] {
  return simulation.cluster.store.secrets.list().flatMap(({ labels }) => labels['muster/token-for'] ?? []);
}

export function nodeOf(simulation: Simulation, id: string) {
  return simulation.cluster.store.nodes.get(id);
}

export function memberNames(simulation: Simulation): string[] {
  return simulation.cluster.etcd.members.map(({ name }) => name);
}

/** Its first join fails with the Node registered already, and its second succeeds. */
export const FAILING_ONCE_REGISTERED: HostProfile = {
  profile: (stage, attempt) => (stage === 'register' ? 0 : stage === 'finish' && attempt === 1 ? 'fails' : undefined),
};

/** For a call that a test awaits, and during which nothing else would step the clock. */
export function steppingClock(simulation: Simulation): Clock {
  const after = (delay: number, callback: () => void) => {
    void simulation.runFor(delay).then(callback);
    return () => {};
  };
  return { now: simulation.clock.now, after };
}
