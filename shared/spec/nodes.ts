/** What kubeadm, the kubelet and containerd are told on a machine: set for the cluster, and overridden by a group. */

import type { Document } from '../core/documents.ts';
import { isMapping, merge } from '../core/documents.ts';
import { parseDuration } from '../core/duration.ts';
import type { Role } from '../core/names.ts';
import { DEFAULTS } from './defaults.ts';
import type { ComponentSettings } from './schema/components.ts';
import type { ClusterChoices, GroupChoices, NodeSettings } from './schema/nodes.ts';
import type { ClusterNodeSpec, GroupNodeSpec } from './spec.ts';
import { groupNamed, type Spec } from './spec.ts';

export const ECR_REGISTRY = /^\d{12}\.dkr\.ecr(-fips)?\.[a-z0-9-]+\.amazonaws\.com(\.cn)?(\/|$)/;

export function resolveClusterNodes(settings: ClusterChoices): ClusterNodeSpec {
  const { enabled = true, mirror = DEFAULTS.ecrProviderMirror } = settings.ecrCredentialProvider ?? {};
  return {
    nodeSettings: nodePart(settings),
    components: componentPart(settings),
    imageRegistry: settings.imageRegistry ?? DEFAULTS.imageRegistry,
    ecrProviderMirror: enabled ? mirror : undefined,
  };
}

export function resolveGroupNodes(group: GroupChoices): GroupNodeSpec {
  return {
    nodeSettings: nodePart(group),
    joinDeadline: group.joinDeadline === undefined ? undefined : parseDuration(group.joinDeadline),
    startupTaints: group.startupTaints ?? [],
  };
}

/** Mappings merge key by key, and anything else of the group's replaces the cluster's. */
export function mergeNodeSettings(cluster: NodeSettings, role: Role, group: NodeSettings = {}): NodeSettings {
  const settings: NodeSettings = merge(cluster, group);
  const kubeletconfiguration = settings.patches?.kubeletconfiguration;
  return role === 'worker' ? { ...settings, patches: { kubeletconfiguration } } : settings;
}

export function nodeSettingsOf(spec: Spec, { role, group }: { role: Role; group: string }): NodeSettings {
  return mergeNodeSettings(spec.nodeSettings, role, groupNamed(spec, group)?.nodeSettings);
}

/** All that the user chose here and only a new machine can change. Where its programs come from changes nothing. */
export function nodeChoices(settings: ClusterChoices, role: Role, group: GroupChoices = {}): Document {
  const chosen = {
    ...mergeNodeSettings(nodePart(settings), role, nodePart(group)),
    ...(role === 'control-plane' ? componentPart(settings) : {}),
    artifactMirror: undefined,
    imageRegistry: settings.imageRegistry,
    ecrCredentialProvider: settings.ecrCredentialProvider?.enabled === false ? false : undefined,
  };
  return Object.fromEntries(Object.entries(chosen).filter(([, value]) => !isBlank(value)));
}

export function joinDeadlineOf(spec: Spec, group: string): number {
  return groupNamed(spec, group)?.joinDeadline ?? spec.timers.joinDeadline;
}

/** Those of a Node's taints that something in the cluster has yet to take off, as `key:Effect`. */
export function startupTaintsLeft(
  spec: Spec,
  group: string,
  taints: readonly { key: string; effect: string }[],
): string[] {
  const startup = groupNamed(spec, group)?.startupTaints ?? [];
  return taints
    .filter(({ key, effect }) => startup.some((each) => each.key === key && each.effect === effect))
    .map(({ key, effect }) => `${key}:${effect}`);
}

function nodePart(settings: NodeSettings): NodeSettings {
  const { kubelet, kubeletExtraArgs, featureGates, patches, containerd, registryMirrors, commands, artifactMirror } =
    settings;
  return { kubelet, kubeletExtraArgs, featureGates, patches, containerd, registryMirrors, commands, artifactMirror };
}

function componentPart({ apiServer, controllerManager, scheduler, etcd }: ComponentSettings): ComponentSettings {
  return { apiServer, controllerManager, scheduler, etcd };
}

function isBlank(value: unknown): boolean {
  return value === undefined || (isMapping(value) && Object.values(value).every((inner) => inner === undefined));
}
