import {
  DescribeTagsCommand,
  DescribeTargetGroupsCommand,
  DescribeTargetHealthCommand,
  ElasticLoadBalancingV2Client,
  type Tag,
} from '@aws-sdk/client-elastic-load-balancing-v2';
import pLimit from 'p-limit';
import { CONTROLLER_TAG } from '../../shared/api/custom-resources.ts';
import { type Aws, allPages, chunks, senderFor } from '../../shared/clients/aws/aws.ts';
import { connectTargets } from '../../shared/clients/aws/targets.ts';
import { type Clock, MINUTE, SECOND } from '../../shared/core/clock.ts';
import { isErrorNamed } from '../../shared/core/errors.ts';

/** An instance that a load balancer sends to, or still has connections with. */
export interface Registration {
  readonly instanceId: string;
  readonly targetGroup: string;
  readonly state: string;
  readonly arn: string;
}

export interface TargetGroups {
  /** The targets of the instance target groups that the cluster's controllers have made for Services and Ingresses. */
  registrations(cluster: string): Promise<Registration[]>;
  registrationsIn(arn: string): Promise<Registration[]>;
  deregister(registration: Registration): Promise<void>;
}

const ARNS_PER_CALL = 20;
const CALLS_AT_ONCE = 5;
/** Reads are cached: passes run as often as pods change, and share the account's rate limit with those controllers. */
const [GROUPS_KEPT_FOR, HEALTH_KEPT_FOR] = [MINUTE, 3 * SECOND];

export function connectTargetGroups(aws: Aws, clock: Clock): TargetGroups {
  const send = senderFor(aws, ElasticLoadBalancingV2Client);

  const findGroups = cachedFor(GROUPS_KEPT_FOR, clock, async (cluster) => {
    const pages = await allPages(async (Marker) => {
      const page = await send(new DescribeTargetGroupsCommand({ Marker }));
      return { ...page, NextToken: page.NextMarker };
    });
    const groups = pages.flatMap((page) => page.TargetGroups ?? []);
    const arns = groups.flatMap((group) => (group.TargetType === 'instance' && group.TargetGroupArn) || []);
    const tagged = await pLimit(CALLS_AT_ONCE).map(chunks(arns, ARNS_PER_CALL), (ResourceArns) =>
      send(new DescribeTagsCommand({ ResourceArns })),
    );
    return tagged
      .flatMap(({ TagDescriptions = [] }) => TagDescriptions)
      .flatMap(({ ResourceArn = '', Tags = [] }) =>
        Tags.some((tag) => isClusterTag(cluster, tag)) ? ResourceArn : [],
      );
  });

  async function registrationsIn(TargetGroupArn: string): Promise<Registration[]> {
    const command = new DescribeTargetHealthCommand({ TargetGroupArn });
    try {
      const { TargetHealthDescriptions = [] } = await send(command);
      return TargetHealthDescriptions.map(({ Target, TargetHealth }) => ({
        instanceId: Target?.Id ?? '',
        targetGroup: TargetGroupArn.split('/')[1] ?? TargetGroupArn,
        state: TargetHealth?.State ?? '',
        arn: TargetGroupArn,
      })).filter(({ state }) => state !== 'unused');
    } catch (error) {
      if (isErrorNamed(error, 'TargetGroupNotFoundException')) return [];
      throw error;
    }
  }

  return {
    registrationsIn: cachedFor(HEALTH_KEPT_FOR, clock, registrationsIn),
    deregister: ({ arn, instanceId }) => connectTargets(aws, arn).deregister(instanceId),
    registrations: cachedFor(HEALTH_KEPT_FOR, clock, async (cluster) =>
      (await pLimit(CALLS_AT_ONCE).map(await findGroups(cluster), registrationsIn)).flat(),
    ),
  };
}

/** The tags of the cloud controller manager, and of the AWS Load Balancer Controller. */
function isClusterTag(cluster: string, { Key, Value }: Tag): boolean {
  return Key === `kubernetes.io/cluster/${cluster}` || (Key === CONTROLLER_TAG && Value === cluster);
}

function cachedFor<T>(time: number, clock: Clock, read: (key: string) => Promise<T>): typeof read {
  const answers = new Map<string, { readonly until: number; readonly answer: T }>();
  return async (key) => {
    let kept = answers.get(key);
    if (!kept || clock.now() >= kept.until) kept = { answer: await read(key), until: clock.now() + time };
    answers.set(key, kept);
    return kept.answer;
  };
}
