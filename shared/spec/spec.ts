import type { Role } from '../names.ts';
import type { Reach } from './access.ts';
import type { DefaultAddonsSpec } from './addons-default.ts';
import type { DEFAULTS } from './defaults.ts';
import type { GroupRollout } from './groups.ts';
import type { InstallationSpec } from './installation.ts';
import type { ClusterNodeSpec, GroupNodeSpec } from './nodes.ts';
import type { Taint } from './settings.ts';
import type { VpcLayout } from './vpc-layout.ts';

export type Document = Readonly<Record<string, unknown>>;

export interface GroupSpec extends GroupNodeSpec, GroupRollout {
  readonly name: string;
  readonly role: Role;
  readonly minSize: number;
  readonly maxSize: number;
  readonly instanceTypes: readonly string[];
  readonly imageId?: string;
  readonly diskSize: number;
  readonly labels: Readonly<Record<string, string>>;
  readonly taints: readonly Taint[];
  /** The keys of labels, and the `key:effect` of taints, that earlier deploys gave it. A kubelet may still set them. */
  readonly dropped?: { readonly labels: readonly string[]; readonly taints: readonly string[] };
  readonly drainTimeout: number;
  readonly isSpot: boolean;
  readonly maxSurge: number;
  readonly maxUnavailable: number;
  /** Whether a voluntary replacement deletes what is still blocked at the drain's deadline. */
  readonly forceReplacement: boolean;
  /** The ARNs of the target groups that Muster registers its workers with. */
  readonly targetGroups?: readonly string[];
}

export interface ChartSpec {
  readonly release: string;
  readonly namespace: string;
  readonly repository: string;
  readonly chart: string;
  readonly version: string;
  readonly values: Document;
}

/** Settings with every default filled in. Durations are in milliseconds. */
export interface ResolvedSettings extends InstallationSpec, Reach, ClusterNodeSpec, DefaultAddonsSpec {
  readonly name: string;
  readonly kubernetesVersion: string;
  readonly etcdVersion: string;
  readonly podCidr: string;
  readonly serviceCidr: string;
  /** Absent when the stack serves the issuer. */
  readonly serviceAccountIssuer?: string;
  readonly etcdMirror: string;
  readonly recovery: 'automatic' | 'manual';
  readonly controlPlaneSize: number;
  readonly groups: readonly GroupSpec[];
  /** Absent when the user brings the network. */
  readonly network?: ChartSpec;
  readonly kubeProxy: Document;
  readonly ignorePreflightErrors: readonly string[];
  readonly timers: Readonly<Record<keyof typeof DEFAULTS.timers, number>>;
  /** Absent for a VPC that is given. */
  readonly vpcLayout?: VpcLayout;
}

/** All that the functions know of what the user wants. */
export interface Spec extends ResolvedSettings {
  readonly apiHost: string;
  readonly serviceAccountIssuer: string;
  /** The names of the add-ons after the network, in order. Each is published by a resource of its own. */
  readonly addons?: readonly string[];
  /** What earlier specs still have a say in. Absent until the first update. */
  readonly inherited?: {
    /** A group leaves the spec before its nodes are drained. */
    readonly removedGroups: readonly GroupSpec[];
    /** The one that was installed when this spec was published. */
    readonly ciliumVersion?: string;
  };
}

export function groupNamed({ groups, inherited }: Spec, name: string): GroupSpec | undefined {
  return [...groups, ...(inherited?.removedGroups ?? [])].find((group) => group.name === name);
}

/** The charts that travel in the spec itself: the network's, if there is one. */
export function chartsOf(spec: ResolvedSettings): ChartSpec[] {
  return spec.network ? [spec.network] : [];
}
