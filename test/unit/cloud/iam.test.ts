import { describe, expect, it } from 'vitest';
import { arn } from '../../../lab/cloud/account.ts';
import { policyAllows } from '../../../lab/cloud/iam/policies.ts';
import { Account } from './account.ts';

const ANYTHING = { Effect: 'Allow', Action: '*', Resource: '*' };
const SEND = { action: 'sqs:SendMessage', resource: arn('sqs', 'work') };

describe('a role', () => {
  it("is refused by each service with that service's own error", async () => {
    const account = new Account();
    const heard: unknown[] = [];
    account.cloud.calls.onCall(({ action, error }) => heard.push([action, error?.status]));
    const { autoScaling, ec2, elb, ssm } = account.withRole([]);
    await expect(autoScaling.describeAutoScalingGroups({})).rejects.toMatchObject({ name: 'AccessDenied' });
    await expect(ec2.describeInstances({})).rejects.toMatchObject({ name: 'UnauthorizedOperation' });
    await expect(elb.describeTargetHealth({ TargetGroupArn: 'any' })).rejects.toMatchObject({ name: 'AccessDenied' });
    await expect(ssm.listCommands({})).rejects.toMatchObject({ name: 'AccessDeniedException' });
    expect(heard).toContainEqual(['DescribeInstances', 403]);
  });

  it('can be held to the groups with a tag, though not for describing', async () => {
    const account = new Account();
    await account.launch(0);
    await account.launch(0, { Tags: [] }, 'other');
    const Condition = { StringEquals: { 'autoscaling:ResourceTag/muster/group': 'workers' } };
    const { autoScaling } = account.withRole([{ ...ANYTHING, Condition }]);
    await autoScaling.setDesiredCapacity({ AutoScalingGroupName: 'workers', DesiredCapacity: 1 });
    const onOther = autoScaling.setDesiredCapacity({ AutoScalingGroupName: 'other', DesiredCapacity: 1 });
    await expect(onOther).rejects.toThrow(/not authorized/);
    await expect(autoScaling.describeAutoScalingGroups({})).rejects.toThrow(/not authorized/);
  });

  it('needs both the document and every instance to send a command', async () => {
    const account = new Account();
    const ours = await account.launch(1);
    const others = await account.launch(1, { Tags: [] }, 'other');
    const { ssm } = account.withRole([
      { ...ANYTHING, Resource: arn('ssm', 'document/greet') },
      { ...ANYTHING, Condition: { StringLike: { 'ssm:resourceTag/muster/group': 'work*' } } },
    ]);
    const send = (DocumentName: string, InstanceIds: string[]) => ssm.sendCommand({ DocumentName, InstanceIds });
    await expect(send('other', ours)).rejects.toThrow(/not authorized.*document\/other/);
    await expect(send('greet', [...ours, ...others])).rejects.toThrow(/not authorized.*instance\//);
    await expect(send('greet', ours)).rejects.toMatchObject({ name: 'InvalidDocument' });
  });

  it('may do only what its permissions boundary allows too', () => {
    const { iam } = new Account().cloud;
    const boundary = arn('iam', 'policy/boundary');
    iam.putManagedPolicy(boundary, { Statement: { Effect: 'Allow', NotAction: 'sqs:Send*', Resource: '*' } });
    const role = iam.putRole({ name: 'bounded', trustPolicy: { Statement: [] }, boundary });
    iam.putPolicy('bounded', 'own', { Statement: { ...ANYTHING, Action: 'sqs:*' } });

    const actions = ['sqs:SendMessage', 'sqs:ReceiveMessage', 's3:GetObject'];
    expect(actions.map((action) => iam.verdict(role, { ...SEND, action }))).toEqual(['deny', 'allow', 'silent']);
  });

  it('gains a new policy only once IAM has caught up', async () => {
    const account = new Account();
    account.cloud.faults.add({ kind: 'lagging-reads', delay: 8000 });
    const { ec2 } = account.withRole([ANYTHING]);

    await expect(ec2.describeInstances({})).rejects.toMatchObject({ name: 'UnauthorizedOperation' });
    await account.clock.advance(8000);
    expect(await ec2.describeInstances({})).toMatchObject({ Reservations: [] });
  });

  it('trusts only the services that it names', () => {
    const { iam } = new Account().cloud;
    expect(iam.trusts(arn('iam', 'role/node'), 'ec2.amazonaws.com')).toBe(true);
    expect(iam.trusts(arn('iam', 'role/node'), 'lambda.amazonaws.com')).toBe(false);
  });
});

describe('a policy', () => {
  it('lets a Deny override an Allow', () => {
    expect(policyAllows({ Statement: [ANYTHING, { ...ANYTHING, Effect: 'Deny', Action: 'SQS:send*' }] }, SEND)).toBe(
      false,
    );
  });

  it('on a resource applies only to its principal', () => {
    const Condition = { ArnEquals: { 'aws:SourceArn': 'rule' } };
    const policy = { Statement: { ...ANYTHING, Principal: { Service: 'events.amazonaws.com' }, Condition } };
    const request = { ...SEND, context: { 'aws:SourceArn': 'rule' } };
    expect(policyAllows(policy, request, 'events.amazonaws.com')).toBe(true);
    expect(policyAllows(policy, request, 'sns.amazonaws.com')).toBe(false);
    expect(policyAllows(policy, SEND, 'events.amazonaws.com')).toBe(false);
  });

  it('holds ForAllValues to every value, and so passes when there is none', () => {
    const policy = { Statement: { ...ANYTHING, Condition: { 'ForAllValues:StringLike': { keys: 'a*' } } } };
    const verdicts = [['a1', 'a2'], ['a1', 'b'], []].map((keys) =>
      policyAllows(policy, { ...SEND, context: { keys } }),
    );
    expect(verdicts).toEqual([true, false, true]);
  });

  it.each([
    [{ StringNotEquals: { key: 'a' } }, [false, true, true]],
    [{ 'ForAnyValue:StringNotLike': { key: 'a*' } }, [false, true, false]],
    [{ Null: { key: 'true' } }, [false, false, true]],
  ])('judges %j of that value, of another and of none', (Condition, verdicts) => {
    const allows = (key) => policyAllows({ Statement: { ...ANYTHING, Condition } }, { ...SEND, context: { key } });
    expect(['a', 'b', undefined].map(allows)).toEqual(verdicts);
  });

  it.each([{ NotPrincipal: '*' }, { Condition: { NumericLessThan: { key: 1 } } }])('is refused with %j', (extra) => {
    const { iam } = new Account().cloud;
    expect(() => iam.putPolicy('node', 'odd', { Statement: { ...ANYTHING, ...extra } })).toThrow(/does not support/);
  });
});
