import { CfnAutoScalingGroup } from 'aws-cdk-lib/aws-autoscaling';
import * as ec2 from 'aws-cdk-lib/aws-ec2';
import * as iam from 'aws-cdk-lib/aws-iam';
import { Construct, type IDependable } from 'constructs';
import { SECOND } from '../shared/clock.ts';
import { hookName, IMAGE_TAG, MACHINE_TAG, TAGS } from '../shared/names.ts';
import { autoscalerTags } from '../shared/spec/autoscaler-tags.ts';
import { DEFAULTS } from '../shared/spec/defaults.ts';
import type { GroupSpec, ResolvedSettings } from '../shared/spec/spec.ts';
import { acknowledge, attachOwnPolicy } from './nag.ts';
import type { Network } from './network.ts';
import { NODE_GRANT } from './permissions.ts';
import type { Placement } from './placement.ts';

export interface GroupProps extends Placement {
  readonly settings: ResolvedSettings;
  readonly group: GroupSpec;
  readonly network: Network;
  readonly identity: NodeIdentity;
  readonly imageId: string;
}

/** Capacity Rebalancing stays off: Muster answers a recommendation itself, within the group's limits. */
const ALL_SPOT = { onDemandPercentageAboveBaseCapacity: 0, spotAllocationStrategy: 'price-capacity-optimized' };

/** The role of a kind of node, and the profile that carries it. */
export class NodeIdentity extends Construct {
  readonly role: iam.Role;
  readonly profileArn: string;

  /** Groups depend on `needs` through the profile, since a list of them on each would fill the template. */
  constructor(scope: Construct, id: string, needs: readonly IDependable[]) {
    super(scope, id);
    this.role = new iam.Role(this, 'Role', { assumedBy: new iam.ServicePrincipal('ec2.amazonaws.com') });
    attachOwnPolicy(this, this.role, [NODE_GRANT], "The SSM agent's message channels take no resource.");
    const profile = new iam.CfnInstanceProfile(this, 'Profile', { roles: [this.role.roleName] });
    profile.node.addDependency(...needs);
    this.profileArn = profile.attrArn;
  }
}

/** One Auto Scaling group. It is built from L1 resources, because only those can declare hooks inline. */
export class Group extends Construct {
  constructor(scope: Construct, id: string, props: GroupProps) {
    super(scope, id);
    const { settings, group, network, identity, imageId, subnets = network.subnets, targetGroupArns } = props;
    const { role, instanceTypes } = group;
    const template = this.addLaunchTemplate(props);
    const launchTemplate = { launchTemplateId: template.ref, version: template.attrLatestVersionNumber };
    const overrides = instanceTypes.map((instanceType) => ({ instanceType }));
    const isMixed = instanceTypes.length > 1 || group.isSpot;
    const mixedInstancesPolicy = {
      launchTemplate: { launchTemplateSpecification: launchTemplate, overrides },
      instancesDistribution: group.isSpot ? ALL_SPOT : undefined,
    };
    const heartbeatTimeout = settings.timers.hookTimeout / SECOND;
    const tags = {
      Name: `${settings.name}-${group.name}`,
      [TAGS.cluster]: settings.name,
      [TAGS.role]: role,
      [TAGS.group]: group.name,
    };
    const ownTags = { [IMAGE_TAG]: imageId, ...autoscalerTags(settings.name, group) };

    // No desired capacity, which every deploy would set again.
    const resource = new CfnAutoScalingGroup(this, 'Group', {
      minSize: String(group.minSize),
      maxSize: String(group.maxSize),
      vpcZoneIdentifier: subnets.subnetIds,
      targetGroupArns: targetGroupArns && [...targetGroupArns],
      ...(isMixed ? { mixedInstancesPolicy } : { launchTemplate }),
      newInstancesProtectedFromScaleIn: role === 'control-plane',
      lifecycleHookSpecificationList: [
        {
          lifecycleHookName: hookName(settings.name, role, 'launch'),
          lifecycleTransition: 'autoscaling:EC2_INSTANCE_LAUNCHING',
          defaultResult: 'ABANDON',
          heartbeatTimeout,
        },
        {
          lifecycleHookName: hookName(settings.name, role, 'terminate'),
          lifecycleTransition: 'autoscaling:EC2_INSTANCE_TERMINATING',
          defaultResult: 'CONTINUE',
          heartbeatTimeout,
        },
      ],
      tags: Object.entries({ ...tags, ...ownTags }).map(([key, value]) => ({
        key,
        value,
        propagateAtLaunch: key in tags,
      })),
    });
    resource.node.addDependency(identity, subnets.internetConnectivityEstablished);
    if (isMixed) {
      acknowledge(resource, {
        EC26: 'The volume is encrypted; the rule cannot follow a mixed instances policy to it.',
      });
    }
    acknowledge(resource, {
      AS3: 'Launches and terminations go to EventBridge, and Muster records the outcome of each.',
    });
  }

  /** It holds nothing of the cluster, so an instance is nobody until Muster makes it a node. */
  private addLaunchTemplate({ group, network, identity, imageId }: GroupProps): ec2.CfnLaunchTemplate {
    const [instanceType = ''] = group.instanceTypes;
    const securityGroup = group.role === 'control-plane' ? network.controlPlanes : network.workers;
    return new ec2.CfnLaunchTemplate(this, 'LaunchTemplate', {
      launchTemplateData: {
        imageId,
        instanceType,
        iamInstanceProfile: { arn: identity.profileArn },
        securityGroupIds: [securityGroup.securityGroupId],
        // An account's default can turn tags on, and EC2 then refuses a key with a "/".
        metadataOptions: { httpTokens: 'required', httpPutResponseHopLimit: 1, instanceMetadataTags: 'disabled' },
        // Here and not on the group, so that it changes in the same instant as what it describes.
        tagSpecifications: [{ resourceType: 'instance', tags: [{ key: MACHINE_TAG, value: group.machineHash }] }],
        blockDeviceMappings: [
          {
            deviceName: group.rootDevice ?? DEFAULTS.rootDevice,
            ebs: { volumeSize: group.diskSize, volumeType: 'gp3', encrypted: true, deleteOnTermination: true },
          },
        ],
      },
    });
  }
}
