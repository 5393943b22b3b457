/** Parts of the template in the lab's model of an account, also of one that is not set up as usual. */
import { describe, expect, it } from 'vitest';
import { launchFailure } from '../../functions/admin/auto-scaling.ts';
import { awaitReady } from '../../functions/admin/await-ready.ts';
import { MINUTE } from '../../shared/core/clock.ts';
import { statementsByFunction } from '../grants/roles.ts';
import { awsOf } from '../unit/admin/aws.ts';
import { Account } from '../unit/cloud/account.ts';
import { inspect, stackOf } from './stack.ts';

const stack = inspect(stackOf({ nodeGroups: { free: { instanceTypes: ['m7i-flex.large'] } } }));
const { ofType } = stack;
const [usual, free] = ofType('LaunchTemplate').map(({ LaunchTemplateData }) => LaunchTemplateData);

async function launch(kind, { InstanceType, MetadataOptions }) {
  const account = new Account();
  account.cloud.faults.add({ kind });
  // A worker's tags also hold a reference, which only a deploy resolves, and so do those of the volumes.
  const TagSpecifications = usual.TagSpecifications.filter(({ ResourceType }) => ResourceType === 'instance');
  const LaunchTemplateData = { ImageId: 'ami-1', InstanceType, MetadataOptions, TagSpecifications };
  const { id } = account.cloud.ec2.putLaunchTemplate(undefined, { LaunchTemplateData });
  const ids = await account.launch(1, { LaunchTemplate: { LaunchTemplateId: id, Version: '1' } });
  return { ids, account, failure: (group = 'workers') => launchFailure(awsOf(account, account.aws), group) };
}

describe('where tags in instance metadata are on by default', () => {
  it('an instance launches, as it would not with the default', async () => {
    const unset = await launch('metadata-tags', { ...usual, MetadataOptions: undefined });

    expect(await unset.failure()).toContain("'muster/machine-hash' is not a valid tag key");
    expect((await launch('metadata-tags', usual)).ids).toHaveLength(1);
  });
});

describe('on the free plan', () => {
  it('a creation fails at once, and names a type that launches', async () => {
    const { account, failure } = await launch('free-plan', usual);
    const groups = [{ name: 'general', awsName: 'workers', ready: 0, desired: 1 }];
    const status = async () => ({ isSettled: false, pauses: [], failures: [], nodes: [], groups });
    const deadlines = { deadline: account.clock.now() + 30 * MINUTE, handOverAt: 0 };

    await expect(awaitReady({ status, launchFailure: failure }, account.clock, deadlines)).rejects.toThrow(
      /group general cannot launch: .*Free Tier.* upgrade it, or set instanceTypes to \[m7i-flex.large\]/,
    );
    expect((await launch('free-plan', free)).ids).toHaveLength(1);
  });
});

it("registers a target with the control-plane function's actions, which Elastic Load Balancing's alone cannot", async () => {
  const account = new Account();
  const group = { TargetType: 'ip', Protocol: 'TCP', Port: 6443, VpcId: account.vpc.id };
  const input = {
    TargetGroupArn: account.cloud.loadBalancing.putTargetGroup('api', group),
    Targets: [{ Id: '10.0.16.9' }],
  };
  const register = (Action) =>
    account.withRole([{ Effect: 'Allow', Action, Resource: '*' }]).elb.registerTargets(input);
  const { statements } = statementsByFunction(stack).find(({ name }) => name === 'control-plane');

  await expect(register('elasticloadbalancing:*')).rejects.toThrow('not authorized to perform: ec2:Describe');
  await register(statements.flatMap(({ Action }) => Action));
});

it('reserves no concurrency, which an account with a quota of 10 would refuse', () => {
  expect(ofType('Lambda::Function').flatMap((each) => each.ReservedConcurrentExecutions ?? [])).toEqual([]);
});
