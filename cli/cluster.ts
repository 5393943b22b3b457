import { AutoScalingClient, DescribeAutoScalingGroupsCommand } from '@aws-sdk/client-auto-scaling';
import { type Access, connectAccess } from '../shared/api/access-client.ts';
import { connectOperator, type Operator } from '../shared/api/operator-client.ts';
import { connectViewer, type Viewer } from '../shared/api/viewer-client.ts';
import { type Aws, allPages, clientPool, senderFor } from '../shared/clients/aws/aws.ts';
import { timeoutsOn } from '../shared/clients/timeout.ts';
import { systemClock } from '../shared/core/clock.ts';
import { isErrorNamed } from '../shared/core/errors.ts';
import { TAGS } from '../shared/core/names.ts';

export interface Cluster extends Viewer {
  readonly name: string;
  readonly region: () => Promise<string>;
  readonly operate: Operator;
  readonly access: Access;
}

/** The cluster that is named, or else the only one in the profile's account and region. */
export async function openCluster(named: string | undefined): Promise<Cluster> {
  const aws = { client: clientPool(), withTimeout: timeoutsOn(systemClock) };
  const name = named || (await findOnlyCluster(aws));
  const viewer = connectViewer(aws, name);
  const operate = connectOperator(aws, name);
  const access = connectAccess(aws, name);
  const explainMissing = async (error: unknown): Promise<never> => {
    const isMissing = isErrorNamed(error, 'ResourceNotFoundException');
    throw isMissing ? new Error(`there is no cluster named ${name} ${await describeAccount(aws)}`) : error;
  };
  return {
    name,
    region: () => aws.client(AutoScalingClient).config.region(),
    access: { ...access, describe: () => access.describe().catch(explainMissing) },
    status: () => viewer.status().catch(explainMissing),
    explain: (instanceId) => viewer.explain(instanceId).catch(explainMissing),
    diff: (proposal) => viewer.diff(proposal).catch(explainMissing),
    operate: (request) => operate(request).catch(explainMissing),
  };
}

async function findOnlyCluster(aws: Aws): Promise<string> {
  const input = { Filters: [{ Name: 'tag-key', Values: [TAGS.cluster] }], MaxRecords: 100 };
  const pages = await allPages((NextToken) =>
    senderFor(aws, AutoScalingClient)(new DescribeAutoScalingGroupsCommand({ ...input, NextToken })),
  );
  const tags = pages.flatMap((page) => page.AutoScalingGroups ?? []).flatMap((group) => group.Tags ?? []);
  const [name, ...others] = new Set(tags.flatMap(({ Key, Value }) => (Key === TAGS.cluster && Value ? [Value] : [])));
  if (name === undefined) throw new Error(`there is no Muster cluster ${await describeAccount(aws)}`);
  if (others.length > 0) throw new Error(`choose a cluster with --cluster: ${[name, ...others].sort().join(', ')}`);
  return name;
}

async function describeAccount({ client }: Pick<Aws, 'client'>): Promise<string> {
  return `in this account in ${await client(AutoScalingClient).config.region()}: check --profile and --region`;
}
