/** The construct's props. They take their keys, types and doc comments from the settings in shared/spec/schema. */
import type { Duration } from 'aws-cdk-lib';
import type * as ec2 from 'aws-cdk-lib/aws-ec2';
import type * as elb from 'aws-cdk-lib/aws-elasticloadbalancingv2';
import type * as sns from 'aws-cdk-lib/aws-sns';
import type { z } from 'zod';
import type { accessOptions, endpointAccess, nodeAccess } from '../shared/spec/schema/access.ts';
import type { helmChart, serviceAccount } from '../shared/spec/schema/addons.ts';
import type { apiServer, componentKeys, oidc } from '../shared/spec/schema/components.ts';
import type { autoscaler, defaultAddons, overrides } from '../shared/spec/schema/default-addons.ts';
import type { taint } from '../shared/spec/schema/fields.ts';
import type { controlPlaneKeys, machineKeys, workerKeys } from '../shared/spec/schema/groups.ts';
import type { startFrom } from '../shared/spec/schema/installation.ts';
import type { commands, ecrCredentialProvider, imagePullKeys, nodeKeys, patches } from '../shared/spec/schema/nodes.ts';
import type { clusterKeys, networkChart, timers } from '../shared/spec/schema/settings.ts';
import type { monitoring } from './monitoring/settings.ts';

type Fields = Readonly<Record<string, unknown>>;

/** The props whose type is not that of the same key in `cluster.yaml`, or has a name of its own. */
interface PropTypes extends Record<keyof typeof timers.shape | 'drainTimeout' | 'maxNodeAge', Duration> {
  instanceTypes: readonly ec2.InstanceType[];
  subnets: ec2.SubnetSelection;
  targetGroups: readonly Pick<elb.ITargetGroup, 'targetGroupArn'>[];
  alarmTopic: sns.ITopic;
  size: number;
  auditPolicy: Fields;
  patches: Readonly<Partial<Record<KubeadmPatchTarget, KubeadmPatch>>>;
  controlPlane: ControlPlaneOptions;
  defaultAddons: DefaultAddons;
  endpointAccess: EndpointAccess;
  nodeAccess: NodeAccess;
  startFrom: StartFromOptions;
}

/** Makes a value read-only throughout, and lets a mapping of JSON hold anything, such as a token. */
type Prop<T> = T extends readonly (infer Item)[]
  ? readonly Prop<Item>[]
  : T extends object
    ? string extends keyof T
      ? z.JSONType extends T[keyof T]
        ? Fields
        : Readonly<Record<string, Prop<T[keyof T]>>>
      : Mapped<T>
    : T;
type Mapped<T> = { readonly [K in keyof T]: K extends keyof PropTypes ? PropTypes[K] : Prop<T[K]> };
type Props<T extends z.ZodType> = Mapped<z.output<T>>;
type KeyProps<T extends z.ZodRawShape> = Props<z.ZodObject<T>>;

/** By name, without the dashes. A list repeats the argument, and `null` removes one that the cluster sets. */
export type ExtraArgs = NonNullable<NodeOptions['kubeletExtraArgs']>;
/** A mapping is a strategic merge patch, and a list is a JSON patch. */
export type KubeadmPatch = Fields | readonly Fields[];
export type KubeadmPatchTarget = keyof typeof patches.shape;

export interface AccessOptions extends Props<typeof accessOptions> {}
export interface ApiServerOptions extends Props<typeof apiServer> {}
export interface ClusterAutoscalerOptions extends Props<typeof autoscaler> {}
export interface ComponentOptions extends NonNullable<ClusterNodeOptions['scheduler']> {}
export interface DefaultAddonOptions extends KeyProps<typeof overrides> {}
export interface DefaultAddons extends Props<typeof defaultAddons> {}
export interface EcrCredentialProviderOptions extends Props<typeof ecrCredentialProvider> {}
export interface EndpointAccess extends Props<typeof endpointAccess> {}
export interface HelmChartOptions extends Props<typeof helmChart> {}
export interface ImageOptions extends Pick<MachineOptions, 'ubuntuSerial'> {}
export interface MonitoringOptions extends Props<typeof monitoring> {}
export interface NetworkChartOptions extends Props<typeof networkChart> {}
export interface NodeAccess extends Props<typeof nodeAccess> {}
export interface NodeCommands extends Props<typeof commands> {}
export interface OidcOptions extends Props<typeof oidc> {}
export interface PlacementOptions extends Pick<NodeGroupOptions, 'subnets' | 'targetGroups' | 'resources'> {}
export interface RolloutOptions extends Pick<MachineOptions, 'ubuntuSerial' | 'rootDevice' | 'maxNodeAge'> {}
export interface ServiceAccountOptions extends Pick<Props<typeof serviceAccount>, 'name' | 'namespace'> {}
export interface StartFromOptions extends Props<typeof startFrom> {}
export interface Taint extends Props<typeof taint> {}
export interface Timers extends Props<typeof timers> {}

/** Set for the cluster or for a group. Mappings merge key by key; anything else of a group's replaces the cluster's. */
export interface NodeOptions extends KeyProps<typeof nodeKeys> {}
export interface ClusterNodeOptions extends NodeOptions, KeyProps<typeof componentKeys & typeof imagePullKeys> {}
export interface MachineOptions extends NodeOptions, KeyProps<typeof machineKeys> {}
export interface NodeGroupOptions extends MachineOptions, KeyProps<typeof workerKeys> {}
export interface ControlPlaneOptions extends MachineOptions, KeyProps<typeof controlPlaneKeys> {}

export interface KubeadmClusterProps
  extends ClusterNodeOptions,
    Omit<KeyProps<typeof clusterKeys>, 'name' | 'nodeGroups' | 'access'> {
  /** Unique in the account and region. Fixed at creation. @default made from the construct's path */
  readonly clusterName?: string;
  /** @default a new VPC, 10.0.0.0/16, over three zones with a NAT gateway in each */
  readonly vpc?: ec2.IVpc;
  /** For nodes, functions and the API's load balancer. They need a way out. @default the private subnets */
  readonly vpcSubnets?: ec2.SubnetSelection;
  readonly monitoring?: MonitoringOptions;
}
