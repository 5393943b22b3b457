import { Lazy } from 'aws-cdk-lib';
import { CfnAutoScalingGroup, type CfnAutoScalingGroupProps } from 'aws-cdk-lib/aws-autoscaling';
import * as ec2 from 'aws-cdk-lib/aws-ec2';
import * as iam from 'aws-cdk-lib/aws-iam';
import { CfnParameter } from 'aws-cdk-lib/aws-ssm';
import { Construct, type IDependable } from 'constructs';
import { SECOND } from '../../shared/core/clock.ts';
import { hookName, IMAGE_DATA_TYPE, IMAGE_TAG, imageParameter, MACHINE_TAG, TAGS } from '../../shared/core/names.ts';
import { autoscalerTags } from '../../shared/spec/autoscaler-tags.ts';
import { COMPARED_PROPERTIES, DECLARED_TAG, formatDeclared } from '../../shared/spec/declared-group.ts';
import { DEFAULTS } from '../../shared/spec/defaults.ts';
import { hasMixedInstances, SPOT_STRATEGY } from '../../shared/spec/mixed-instances.ts';
import { withOverrides } from '../../shared/spec/revisions/hashes.ts';
import type { GroupSpec, ResolvedSettings } from '../../shared/spec/spec.ts';
import { acknowledge, attachOwnPolicy } from '../cdk/nag.ts';
import type { Network } from '../network/network.ts';
import { NODE_GRANT } from '../permissions.ts';
import { overriddenProps, overridesIn } from './overrides.ts';
import type { Placement } from './placement.ts';

interface GroupProps extends Placement {
  readonly settings: ResolvedSettings;
  readonly group: GroupSpec;
  readonly network: Network;
  readonly identity: NodeIdentity;
  readonly imageId: string;
}

/** Capacity Rebalancing stays off: Muster handles a rebalance recommendation itself, within the group's limits. */
const ALL_SPOT = { onDemandPercentageAboveBaseCapacity: 0, spotAllocationStrategy: SPOT_STRATEGY };

const MAX_TAGS = 50;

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
  readonly #template: ec2.CfnLaunchTemplate;
  /** Builds the data again, since an Aspect may change the template's own copy in place. */
  readonly #launchData: () => ec2.CfnLaunchTemplate.LaunchTemplateDataProperty;
  #isComparing = false;

  constructor(scope: Construct, id: string, props: GroupProps) {
    super(scope, id);
    const { settings, group, network, identity, imageId, subnets = network.subnets, targetGroupArns } = props;
    const { role } = group;
    network.groups.push({ Name: group.name, InstanceTypes: group.instanceTypes, SubnetIds: props.subnets?.subnetIds });
    // A parameter, so that Muster can go back to the last image that worked without a deploy.
    const image = new CfnParameter(this, 'Image', {
      name: imageParameter(settings.name, group),
      type: 'String',
      dataType: IMAGE_DATA_TYPE,
      value: imageId,
    });
    image.node.addDependency(identity);
    const machineHash = Lazy.uncachedString({ produce: () => this.asSynthesized(group).machineHash });
    this.#launchData = () => launchData(props, `resolve:ssm:${image.ref}`, machineHash);
    const template = new ec2.CfnLaunchTemplate(this, 'LaunchTemplate', { launchTemplateData: this.#launchData() });
    this.#template = template;
    const heartbeatTimeout = settings.timers.hookTimeout / SECOND;
    const tags = {
      Name: `${settings.name}-${group.name}`,
      [TAGS.cluster]: settings.name,
      [TAGS.role]: role,
      [TAGS.group]: group.name,
    };
    const ownTags = { [IMAGE_TAG]: imageId, ...autoscalerTags(settings.name, group) };

    const own = (): CfnAutoScalingGroupProps => comparedProps(group, template, subnets.subnetIds);
    const declared = Lazy.uncachedString({
      produce: () =>
        this.#comparing('', () =>
          formatDeclared({
            templateId: template.ref,
            version: template.attrLatestVersionNumber,
            subnetIds: subnets.subnetIds,
            overridden: overriddenProps(resource, own(), COMPARED_PROPERTIES),
          }),
        ),
    });
    const needed = { ...tags, ...ownTags };
    const allTags = Object.keys(needed).length < MAX_TAGS ? { ...needed, [DECLARED_TAG]: declared } : needed;

    const resource: CfnAutoScalingGroup = new CfnAutoScalingGroup(this, 'Group', {
      ...own(),
      targetGroupArns: targetGroupArns && [...targetGroupArns],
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
      tags: Object.entries(allTags).map(([key, value]) => ({
        key,
        value,
        propagateAtLaunch: key in tags,
      })),
    });
    resource.node.addDependency(identity, subnets.internetConnectivityEstablished);
    if (hasMixedInstances(group)) {
      acknowledge(resource, {
        EC26: 'The volume is encrypted; the rule cannot follow a mixed instances policy to it.',
      });
    }
    acknowledge(resource, {
      AS3: 'Launches and terminations go to EventBridge, and Muster records the outcome of each.',
    });
  }

  /** The group's settings, with whatever the app has changed in its launch template. */
  asSynthesized(group: GroupSpec): GroupSpec {
    return this.#comparing(group, () => withOverrides(group, overridesIn(this.#template, this.#launchData())));
  }

  /** A resource holds the result of its own comparison, so `placeholder` stands in for that. */
  #comparing<T>(placeholder: T, compare: () => T): T {
    if (this.#isComparing) return placeholder;
    this.#isComparing = true;
    try {
      return compare();
    } finally {
      this.#isComparing = false;
    }
  }
}

/** No desired capacity, which every deploy would set again. */
function comparedProps(
  group: GroupSpec,
  template: ec2.CfnLaunchTemplate,
  subnetIds: readonly string[],
): CfnAutoScalingGroupProps {
  const launchTemplate = { launchTemplateId: template.ref, version: template.attrLatestVersionNumber };
  const overrides = group.instanceTypes.map((instanceType) => ({ instanceType }));
  const mixedInstancesPolicy = {
    launchTemplate: { launchTemplateSpecification: launchTemplate, overrides },
    instancesDistribution: group.isSpot ? { ...ALL_SPOT } : undefined,
  };
  return {
    minSize: String(group.minSize),
    maxSize: String(group.maxSize),
    vpcZoneIdentifier: [...subnetIds],
    ...(hasMixedInstances(group) ? { mixedInstancesPolicy } : { launchTemplate }),
    newInstancesProtectedFromScaleIn: group.role === 'control-plane',
  };
}

/** It holds nothing of the cluster, so an instance has no access to it until Muster joins it. */
function launchData(
  { group, network, identity }: GroupProps,
  imageId: string,
  machineHash: string,
): ec2.CfnLaunchTemplate.LaunchTemplateDataProperty {
  const [instanceType = ''] = group.instanceTypes;
  const securityGroup = group.role === 'control-plane' ? network.controlPlanes : network.workers;
  return {
    imageId,
    instanceType,
    iamInstanceProfile: { arn: identity.profileArn },
    securityGroupIds: [securityGroup.securityGroupId],
    // An account's default can turn tags on, and EC2 then refuses a key with a "/".
    metadataOptions: { httpTokens: 'required', httpPutResponseHopLimit: 1, instanceMetadataTags: 'disabled' },
    // Here and not on the group, so that it changes in the same instant as what it describes.
    tagSpecifications: [{ resourceType: 'instance', tags: [{ key: MACHINE_TAG, value: machineHash }] }],
    blockDeviceMappings: [
      {
        deviceName: group.rootDevice ?? DEFAULTS.rootDevice,
        ebs: { volumeSize: group.diskSize, volumeType: 'gp3', encrypted: true, deleteOnTermination: true },
      },
    ],
  };
}
