/** What the scenarios of replacement share. */

import { SECOND } from '../../../../shared/core/clock.ts';
import type { GroupSettings, Settings } from '../../../../shared/spec/schema/settings.ts';
import type { Workload } from '../../kubernetes/controllers.ts';
import type { Simulation } from '../../simulation.ts';
import { inService, instances, stateOf, waits } from '../../world/actual-state.ts';
import type { Alterations } from '../../world/lambda/lanes.ts';
import { aCluster, WORKERS } from './cluster.ts';

export const WEB: Workload = { name: 'web', replicas: 4, budgets: [3], gracePeriod: 5 * SECOND };
/** Its budget allows no disruption at all. */
export const DB: Workload = { name: 'db', replicas: 3, budgets: [3], gracePeriod: 5 * SECOND };

interface Shape {
  readonly workers?: number;
  readonly group?: GroupSettings;
  readonly workload?: Workload;
  readonly timers?: Settings['timers'];
  readonly alter?: Alterations;
}

/** Its group is at its maximum. */
export async function aBusyCluster({ workers = 2, group, workload = WEB, timers, alter }: Shape = {}) {
  const nodeGroups = { [WORKERS]: { minSize: 0, maxSize: workers, drainTimeout: '2m', ...group } };
  const simulation = await aCluster({ workers, alter, settings: { nodeGroups, timers } });
  simulation.cluster.controllers.deploy(workload);
  await simulation.runFor(5 * SECOND);
  return { simulation, ids: inService(simulation, WORKERS) };
}

export async function untilGone(simulation: Simulation, ...ids: string[]): Promise<void> {
  await simulation.until(`${ids} has gone`, () => ids.every((id) => !stateOf(simulation, id)));
  await simulation.settle();
}

export function states(simulation: Simulation): string[] {
  return instances(simulation, WORKERS).map(({ state }) => state);
}

export function waitsText(simulation: Simulation): string {
  return waits(simulation)
    .map(({ subject, reason, detail }) => `${subject} ${reason}: ${detail}`)
    .join('\n');
}

export function podsOn(simulation: Simulation, id: string): number {
  return simulation.cluster.store.pods.list().filter(({ node }) => node === id).length;
}

export function launches(simulation: Simulation): number {
  return simulation.hosts.of(WORKERS).length;
}

/** As the controller manager marks a Node whose kubelet has lost its route, and the kubelet when it has it back. */
export function setReady(simulation: Simulation, ids: readonly string[], isReady: boolean): void {
  for (const id of ids) simulation.cluster.store.nodes.change(id, { isReady });
}

export function sizes(simulation: Simulation) {
  const { minSize, desired } = simulation.cloud.autoScaling.group(WORKERS) ?? {};
  return { minSize, desired };
}

export function survivors(simulation: Simulation, ids: readonly string[]): string[] {
  return ids.filter((id) => stateOf(simulation, id));
}

export function isStandby(simulation: Simulation): boolean {
  return states(simulation).includes('Standby');
}

export async function untilHalted(simulation: Simulation): Promise<void> {
  await simulation.until('the rollout halts', () => waitsText(simulation).includes('rollout-halted'));
  await simulation.until('the group is as it was', () => states(simulation).every((state) => state === 'InService'));
}
