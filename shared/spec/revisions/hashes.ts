import { contentHash } from '../../core/documents.ts';
import type { Role } from '../../core/names.ts';
import { nodeChoices } from '../nodes.ts';
import type { GroupSettings, Settings } from '../schema/settings.ts';
import type { GroupHashes } from '../spec.ts';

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
