/** What the controllers in a cluster have made in the account, of which CloudFormation knows nothing. */
import {
  DeleteSecurityGroupCommand,
  DescribeSecurityGroupRulesCommand,
  DescribeSecurityGroupsCommand,
  DescribeVolumesCommand,
  EC2Client,
  type Volume as Ec2Volume,
  RevokeSecurityGroupIngressCommand,
} from '@aws-sdk/client-ec2';
import {
  DeleteLoadBalancerCommand,
  DeleteTargetGroupCommand,
  DescribeLoadBalancersCommand,
  DescribeTagsCommand,
  DescribeTargetGroupsCommand,
  ElasticLoadBalancingV2Client,
} from '@aws-sdk/client-elastic-load-balancing-v2';
import { CONTROLLER_TAG } from '../../../shared/api/custom-resources.ts';
import { type Aws, allPages, chunks, senderFor } from '../../../shared/clients/aws/aws.ts';
import type { Volume } from '../../../shared/store/bucket.ts';
import { detachedMachines, type Owner, type ResourceDeleter } from '../machines.ts';

export interface UnmanagedResources {
  readonly detachedMachines: ResourceDeleter;
  readonly loadBalancers: ResourceDeleter;
  readonly targetGroups: ResourceDeleter;
  readonly securityGroups: ResourceDeleter;
  volumes(): Promise<Volume[]>;
}

const ARNS_PER_CALL = 20;

export function connectUnmanaged(aws: Aws, owner: Owner): UnmanagedResources {
  return {
    detachedMachines: detachedMachines(aws, owner),
    ...loadBalancingDeleters(aws, owner),
    securityGroups: securityGroups(aws, owner),
    volumes: () => volumesOf(aws, owner),
  };
}

function loadBalancingDeleters(aws: Aws, owner: Owner): Pick<UnmanagedResources, 'loadBalancers' | 'targetGroups'> {
  const send = senderFor(aws, ElasticLoadBalancingV2Client);

  type Page = { NextToken?: string; items: { VpcId?: string; arn?: string }[] };
  async function listOwn(read: (marker: string | undefined) => Promise<Page>): Promise<string[]> {
    const pages = await allPages(read);
    const inVpc = pages.flatMap(({ items }) => items).flatMap(({ VpcId, arn }) => (VpcId === owner.vpcId && arn) || []);
    const own: string[] = [];
    for (const ResourceArns of chunks(inVpc, ARNS_PER_CALL)) {
      const { TagDescriptions = [] } = await send(new DescribeTagsCommand({ ResourceArns }));
      for (const { ResourceArn = '', Tags = [] } of TagDescriptions) {
        if (Tags.some(({ Key, Value }) => Key === CONTROLLER_TAG && Value === owner.cluster)) own.push(ResourceArn);
      }
    }
    return own;
  }

  return {
    loadBalancers: {
      list: () =>
        listOwn(async (Marker) => {
          const page = await send(new DescribeLoadBalancersCommand({ Marker }));
          const items = (page.LoadBalancers ?? []).map(({ VpcId, LoadBalancerArn: arn }) => ({ VpcId, arn }));
          return { items, NextToken: page.NextMarker };
        }),
      remove: (LoadBalancerArn) => send(new DeleteLoadBalancerCommand({ LoadBalancerArn })),
    },
    targetGroups: {
      list: () =>
        listOwn(async (Marker) => {
          const page = await send(new DescribeTargetGroupsCommand({ Marker }));
          const items = (page.TargetGroups ?? []).map(({ VpcId, TargetGroupArn: arn }) => ({ VpcId, arn }));
          return { items, NextToken: page.NextMarker };
        }),
      remove: (TargetGroupArn) => send(new DeleteTargetGroupCommand({ TargetGroupArn })),
    },
  };
}

function securityGroups(aws: Aws, { cluster, vpcId, securityGroupIds = [] }: Owner): ResourceDeleter {
  const send = senderFor(aws, EC2Client);

  /** A group cannot be deleted while another's rule names it. */
  async function revokeRulesNaming(peer: string, GroupId: string): Promise<void> {
    const Filters = [{ Name: 'group-id', Values: [GroupId] }];
    const pages = await allPages((NextToken) => send(new DescribeSecurityGroupRulesCommand({ Filters, NextToken })));
    const SecurityGroupRuleIds = pages
      .flatMap((page) => page.SecurityGroupRules ?? [])
      .filter(({ IsEgress, ReferencedGroupInfo }) => !IsEgress && ReferencedGroupInfo?.GroupId === peer)
      .flatMap(({ SecurityGroupRuleId }) => SecurityGroupRuleId ?? []);
    if (SecurityGroupRuleIds.length === 0) return;
    await send(new RevokeSecurityGroupIngressCommand({ GroupId, SecurityGroupRuleIds }));
  }

  return {
    async list() {
      const Filters = [
        { Name: 'vpc-id', Values: [vpcId] },
        { Name: `tag:${CONTROLLER_TAG}`, Values: [cluster] },
      ];
      const pages = await allPages((NextToken) => send(new DescribeSecurityGroupsCommand({ Filters, NextToken })));
      return pages.flatMap((page) => page.SecurityGroups ?? []).flatMap(({ GroupId }) => GroupId ?? []);
    },
    async remove(GroupId) {
      for (const own of securityGroupIds) await revokeRulesNaming(GroupId, own);
      await send(new DeleteSecurityGroupCommand({ GroupId }));
    },
  };
}

async function volumesOf(aws: Aws, { cluster }: Owner): Promise<Volume[]> {
  const Filters = [{ Name: 'tag-key', Values: [`kubernetes.io/cluster/${cluster}`] }];
  const send = senderFor(aws, EC2Client);
  const pages = await allPages((NextToken) => send(new DescribeVolumesCommand({ Filters, NextToken })));
  return pages.flatMap((page) => page.Volumes ?? []).map(toVolume);
}

function toVolume({ VolumeId = '', AvailabilityZone = '', Size = 0, Tags = [] }: Ec2Volume): Volume {
  const claimTag = (part: string) => Tags.find(({ Key }) => Key === `kubernetes.io/created-for/pvc/${part}`)?.Value;
  const name = claimTag('name');
  return { id: VolumeId, zone: AvailabilityZone, size: Size, claim: name && `${claimTag('namespace')}/${name}` };
}
