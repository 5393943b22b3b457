import { hash } from 'node:crypto';
import type { Role } from '../names.ts';
import { isMapping } from './merge.ts';
import { nodeChoices } from './nodes.ts';
import type { GroupSettings, Settings } from './settings.ts';

/** Depends on content alone: not on key order, nor on keys that are unset. */
export function contentHash(value: unknown): string {
  const canonical = JSON.stringify(value, (_key, inner: unknown) =>
    isMapping(inner) ? Object.fromEntries(Object.entries(inner).sort(([a], [b]) => (a < b ? -1 : 1))) : inner,
  );
  return hash('sha256', canonical).slice(0, 16);
}

/**
 * They cover what the user wrote and only a new machine can change, so that a new default outdates no node. Machines
 * carry them, so they never change for the same settings. `shared/rollout/meanings.ts` says which differences count.
 */
export interface GroupHashes {
  /** An instance carries it as a tag, from its launch template. */
  readonly machineHash: string;
  /** A Node carries it as an annotation, from its join. */
  readonly nodeHash: string;
  /** Of each setting in either, by its key, so that a difference can be named. */
  readonly digests: Readonly<Record<string, string>>;
}

export function groupHashes(settings: Settings, role: Role, group: GroupSettings): GroupHashes {
  const machine = digestsOf(machineChoices(group));
  // The Kubernetes version is not among them: a Node reports its own.
  const etcdVersion = role === 'control-plane' ? settings.etcdVersion : undefined;
  const node = digestsOf({ ...nodeChoices(settings, role, group), etcdVersion });
  return { machineHash: contentHash(machine), nodeHash: contentHash(node), digests: { ...machine, ...node } };
}

const MACHINE_SETTINGS = [
  'instanceTypes',
  'imageId',
  'ubuntuSerial',
  'diskSize',
  'rootDevice',
  'capacityType',
  'subnets',
] as const;

/** Begins the key of a field of the launch template that the app has changed by CDK's own means. */
export const OVERRIDE_PREFIX = 'launchTemplate.';

export function isMachineSetting(key: string): boolean {
  return MACHINE_SETTINGS.some((each) => each === key) || key.startsWith(OVERRIDE_PREFIX);
}

export function withOverrides<T extends GroupHashes>(group: T, overrides: Readonly<Record<string, string>>): T {
  if (Object.keys(overrides).length === 0) return group;
  const machineHash = contentHash([group.machineHash, overrides]);
  return { ...group, machineHash, digests: { ...group.digests, ...overrides } };
}

function machineChoices(group: GroupSettings): object {
  const chosen = Object.fromEntries(MACHINE_SETTINGS.map((key) => [key, group[key]]));
  return { ...chosen, subnets: group.subnets && [...new Set(group.subnets)].sort() };
}

function digestsOf(choices: object): Record<string, string> {
  const chosen = Object.entries(choices).filter(([, value]) => value !== undefined);
  return Object.fromEntries(chosen.map(([key, value]) => [key, contentHash(value)]));
}
