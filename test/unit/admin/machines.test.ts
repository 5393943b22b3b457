/** The machine settings that have nothing to fall back to are checked at the deploy. */
import { describe, expect, it } from 'vitest';
import { checkVpc } from '../../../functions/admin/resources.ts';
import { observeOfferings, validateGroups } from '../../../functions/admin/vpc/groups.ts';
import { observeVpc } from '../../../functions/admin/vpc/observe.ts';
import { machineErrors } from '../../../shared/clients/aws/instance-types.ts';
import { withOverrides } from '../../../shared/spec/revisions/hashes.ts';
import { aSpec } from '../a-spec.ts';
import { Account } from '../cloud/account.ts';
import { awsOf } from './aws.ts';

const account = new Account();
const aws = awsOf(account, account.withRole());

describe('an image', () => {
  const aGroup = (changes) => ({ ...aSpec().groups[1], imageId: 'ami-0123456789abcdef0', ...changes });

  it.each([
    [{ diskSize: 7 }, 'needs 8 GiB, and diskSize is 7'],
    [{ rootDevice: '/dev/xvda' }, 'has the root device /dev/sda1'],
    [{ instanceTypes: ['m7g.large'] }, 'is for x86_64, which m7g.large cannot run'],
  ])('is refused with %j', async (changes, reason) => {
    expect(await machineErrors(aws, [aGroup(changes)])).toEqual([expect.stringContaining(reason)]);
  });

  it('passes when it fits, or when the app makes the disks itself', async () => {
    const own = withOverrides(aGroup({ diskSize: 7 }), { 'launchTemplate.BlockDeviceMappings': 'digest' });
    expect(await machineErrors(aws, [aGroup({ diskSize: 8 }), own])).toEqual([]);
  });
});

describe("a group's subnets", () => {
  const { id: VpcId, subnetIds: SubnetIds } = account.vpc;
  const ranges = { VpcCidr: '10.0.0.0/16', PodCidr: '100.96.0.0/11', ServiceCidr: '100.64.0.0/16' };
  const withGroup = (own) => ({
    VpcId,
    SubnetIds,
    ...ranges,
    Groups: [{ Name: 'gpu', InstanceTypes: ['g5.xlarge'], SubnetIds: own }],
  });

  it('are refused outside the VPC', async () => {
    let now = 0;
    const clock = {
      now: () => now,
      after: (delay, callback) => {
        now += delay;
        queueMicrotask(callback);
        return () => {};
      },
    };
    const stack = { send: async () => ({ Stacks: [{ StackStatus: 'CREATE_IN_PROGRESS' }] }) };
    const admin = { ...aws, client: (kind) => aws.client(kind) ?? stack, clock, environment: String };

    await checkVpc(admin, withGroup(undefined));
    await expect(checkVpc(admin, withGroup(['subnet-00000000']))).rejects.toThrow(
      'subnet-00000000, of group gpu, is not',
    );
  });

  it('are refused when none of their zones has any of its types', async () => {
    const vpc = await observeVpc(aws, VpcId);
    const offerings = (await observeOfferings(aws, withGroup(undefined))).filter(({ zone }) => zone !== 'us-east-1a');

    expect(validateGroups(vpc, offerings, withGroup(undefined))).toEqual([]);
    expect(validateGroups(vpc, offerings, withGroup([SubnetIds[0]]))).toEqual([
      expect.stringMatching(/^EC2 offers g5.xlarge only in us-east-1b.*group gpu is in us-east-1a/),
    ]);
  });
});
