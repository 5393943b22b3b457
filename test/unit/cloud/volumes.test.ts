import { beforeEach, describe, expect, it } from 'vitest';
import { DEFAULT_TIMINGS } from '../../../lab/cloud/context.ts';
import { MINUTE, SECOND } from '../../../shared/core/clock.ts';
import { Account } from './account.ts';

const [ZONE, OTHER_ZONE] = ['us-east-1a', 'us-east-1b'];
const OURS = [{ Key: 'cluster', Value: 'ours' }];
let account: Account;
let ec2: Account['aws']['ec2'];
let InstanceId: string;
let VolumeId: string;
let rootId: string;

const wait = (time = SECOND) => account.clock.advance(time);
const refused = (call, name) => expect(call).rejects.toMatchObject({ name });
const tagged = (ResourceType, Tags = OURS) => ({ TagSpecifications: [{ ResourceType, Tags }] });
const disk = (id) => account.hardware.disks.find(id);

async function volume(id) {
  return (await ec2.describeVolumes({ Filters: [{ Name: 'volume-id', Values: [id] }] })).Volumes[0];
}

async function snapshotStates() {
  return (await ec2.describeSnapshots({ OwnerIds: ['self'] })).Snapshots.map(({ State }) => State);
}

async function blank(AvailabilityZone = ZONE) {
  const created = await ec2.createVolume({ AvailabilityZone, Size: 1 });
  await wait();
  return created.VolumeId;
}

beforeEach(async () => {
  account = new Account();
  ec2 = account.aws.ec2;
  const { id } = account.cloud.ec2.putLaunchTemplate(undefined, {
    LaunchTemplateData: {
      ImageId: 'ami-1',
      BlockDeviceMappings: [
        { DeviceName: '/dev/sdz', Ebs: { VolumeSize: 20, Encrypted: true, DeleteOnTermination: false } },
      ],
      ...tagged('volume'),
    },
  });
  const template = account.cloud.ec2.launchTemplate(id, '1');
  InstanceId = account.cloud.ec2.launch({ template, subnetId: account.vpc.subnetIds[0], tags: { cluster: 'ours' } }).id;
  await wait();
  const [instance] = (await ec2.describeInstances({})).Reservations[0].Instances;
  [rootId, VolumeId] = instance.BlockDeviceMappings.map(({ Ebs }) => Ebs.VolumeId);
});

describe('a volume', () => {
  it("has the template's tags, and the image's snapshot only if it is the root", async () => {
    expect(await volume(rootId)).toMatchObject({ Tags: OURS, SnapshotId: expect.stringMatching(/^snap-/) });
    expect(await volume(VolumeId)).toMatchObject({
      Tags: OURS,
      SnapshotId: '',
      State: 'in-use',
      Attachments: [{ InstanceId, Device: '/dev/sdz', State: 'attached', DeleteOnTermination: false }],
    });
  });

  it('outlives its instance unless it is deleted on termination, and is free only some time after', async () => {
    await ec2.terminateInstances({ InstanceIds: [InstanceId] });
    await wait(DEFAULT_TIMINGS.termination + 1);
    expect(account.cloud.ec2.instance(InstanceId).state).toBe('terminated');
    expect(await volume(VolumeId)).toMatchObject({ State: 'in-use', Attachments: [{ State: 'detaching' }] });
    await refused(ec2.deleteVolume({ VolumeId }), 'VolumeInUse');
    await wait();
    expect((await ec2.describeVolumes({})).Volumes).toMatchObject([{ VolumeId, State: 'available', Attachments: [] }]);

    await ec2.deleteVolume({ VolumeId });
    expect((await volume(VolumeId)).State).toBe('deleting');
    await wait();
    expect(disk(VolumeId)).toBeUndefined();
    await refused(ec2.deleteVolume({ VolumeId }), 'InvalidVolume.NotFound');
  });

  it('attaches once it is available, in its own zone, to one instance, under a free name', async () => {
    const attach = (id, Device = '/dev/sdq') => ec2.attachVolume({ VolumeId: id, InstanceId, Device });
    await refused(attach(await blank(OTHER_ZONE)), 'InvalidVolume.ZoneMismatch');
    const { VolumeId: id, State } = await ec2.createVolume({ AvailabilityZone: ZONE, Size: 1 });
    expect(State).toBe('creating');
    await refused(attach(id), 'IncorrectState');
    await wait();
    await refused(attach(id, '/dev/sdz'), 'InvalidParameterValue');
    expect((await attach(id)).State).toBe('attaching');
    expect(disk(id).instanceId).toBeUndefined();
    await refused(attach(id, '/dev/sdr'), 'VolumeInUse');
    await wait();
    expect((await volume(id)).Attachments).toMatchObject([{ State: 'attached' }]);
    expect(disk(id).instanceId).toBe(InstanceId);
  });

  it('does not detach while it is mounted', async () => {
    disk(VolumeId).isMounted = true;
    await refused(ec2.detachVolume({ VolumeId, InstanceId: 'i-0' }), 'InvalidAttachment.NotFound');
    await ec2.detachVolume({ VolumeId });
    await wait(MINUTE);
    expect((await volume(VolumeId)).Attachments).toMatchObject([{ State: 'busy' }]);
    disk(VolumeId).isMounted = false;
    await wait(2 * SECOND);
    expect((await volume(VolumeId)).State).toBe('available');
    await refused(ec2.detachVolume({ VolumeId }), 'IncorrectState');
  });

  it('is created once for a client token, which serves neither other parameters nor a second life', async () => {
    const request = { AvailabilityZone: ZONE, Size: 1, ClientToken: 'once' };
    const first = await ec2.createVolume(request);
    expect((await ec2.createVolume(request)).VolumeId).toBe(first.VolumeId);
    await refused(ec2.createVolume({ ...request, AvailabilityZone: OTHER_ZONE }), 'IdempotentParameterMismatch');
    await wait();
    await ec2.deleteVolume({ VolumeId: first.VolumeId });
    await wait();
    await refused(ec2.createVolume(request), 'IdempotentParameterMismatch');
  });
});

describe('a snapshot', () => {
  it('holds what the volume held at the call, and gives a volume in any zone once it is completed', async () => {
    disk(VolumeId).data = 'before';
    const { SnapshotId, State } = await ec2.createSnapshot({ VolumeId });
    disk(VolumeId).data = 'after';
    expect(State).toBe('pending');
    await refused(ec2.createVolume({ SnapshotId, AvailabilityZone: OTHER_ZONE }), 'IncorrectState');
    await wait();
    const copy = await ec2.createVolume({ SnapshotId, AvailabilityZone: OTHER_ZONE });
    expect(copy).toMatchObject({ SnapshotId, Size: 20, Encrypted: true });
    await ec2.deleteSnapshot({ SnapshotId });
    expect(disk(copy.VolumeId).data).toBe('before');
    await refused(ec2.deleteSnapshot({ SnapshotId }), 'InvalidSnapshot.NotFound');
  });

  it('of one volume can be started every 15 seconds, and five can be pending', async () => {
    account.cloud.faults.add({ kind: 'stuck-snapshots' });
    for (let count = 0; count < 5; count++) {
      await ec2.createSnapshot({ VolumeId });
      await wait(14 * SECOND);
      await refused(ec2.createSnapshot({ VolumeId }), 'SnapshotCreationPerVolumeRateExceeded');
      await wait();
    }
    await refused(ec2.createSnapshot({ VolumeId }), 'ConcurrentSnapshotLimitExceeded');
  });

  it('can end in an error, and then gives no volume', async () => {
    account.cloud.faults.add({ kind: 'failed-snapshots', zone: ZONE });
    const { SnapshotId } = await ec2.createSnapshot({ VolumeId });
    await wait();
    expect(await snapshotStates()).toEqual(['error']);
    await refused(ec2.createVolume({ SnapshotId, AvailabilityZone: ZONE }), 'IncorrectState');
  });
});

it('an outage refuses calls and holds up what has begun, in its zone and until it ends', async () => {
  const elsewhere = await blank(OTHER_ZONE);
  await ec2.createSnapshot({ VolumeId });
  account.cloud.faults.add({ kind: 'ebs-outage', zone: ZONE });
  await refused(ec2.createSnapshot({ VolumeId: rootId }), 'Unavailable');
  await ec2.createSnapshot({ VolumeId: elsewhere });
  await wait(MINUTE);
  expect((await snapshotStates()).sort()).toEqual(['completed', 'pending']);
  account.cloud.faults.clear();
  await wait();
  expect(await snapshotStates()).toEqual(['completed', 'completed']);
});

describe('IAM', () => {
  const VOLUMES = 'arn:aws:ec2:us-east-1:123456789012:volume/*';
  const SNAPSHOTS = 'arn:aws:ec2:us-east-1::snapshot/*';
  const INSTANCES = 'arn:aws:ec2:us-east-1:123456789012:instance/*';
  const allow = (Action, Resource, key, value = 'ours') => ({
    Effect: 'Allow',
    Action: `ec2:${Action}`,
    Resource,
    Condition: { StringEquals: { [key]: value } },
  });
  const existing = (action, resource) => allow(action, resource, 'ec2:ResourceTag/cluster');
  const creating = (action, resource) => [
    allow(action, resource, 'aws:RequestTag/cluster'),
    allow('CreateTags', resource, 'ec2:CreateAction', action),
  ];

  async function needsEach(statements, call) {
    for (const left of statements) {
      await refused(call(account.withRole(statements.filter((each) => each !== left)).ec2), 'UnauthorizedOperation');
    }
    const result = await call(account.withRole(statements).ec2);
    await wait();
    return result;
  }

  it('can limit the keys that a volume is tagged with', async () => {
    const Condition = { 'ForAllValues:StringEquals': { 'aws:TagKeys': 'instance' } };
    const { ec2: lane } = account.withRole([{ ...existing('CreateTags', VOLUMES), Condition }]);
    const Tags = [{ Key: 'instance', Value: InstanceId }];
    await refused(lane.createTags({ Resources: [VolumeId], Tags: OURS }), 'UnauthorizedOperation');
    await lane.createTags({ Resources: [VolumeId], Tags });
    expect((await volume(VolumeId)).Tags).toEqual([...OURS, ...Tags]);
  });

  it('is asked about every resource of a call, and about tags on creation', async () => {
    const { SnapshotId } = await needsEach(
      [existing('CreateSnapshot', VOLUMES), ...creating('CreateSnapshot', SNAPSHOTS)],
      (lane) => lane.createSnapshot({ VolumeId, ...tagged('snapshot') }),
    );
    const { VolumeId: copy } = await needsEach(
      [existing('CreateVolume', SNAPSHOTS), ...creating('CreateVolume', VOLUMES)],
      (lane) => lane.createVolume({ SnapshotId, AvailabilityZone: ZONE, ...tagged('volume') }),
    );
    await needsEach([existing('AttachVolume', VOLUMES), existing('AttachVolume', INSTANCES)], (lane) =>
      lane.attachVolume({ VolumeId: copy, InstanceId, Device: '/dev/sdq' }),
    );
    await needsEach([existing('DetachVolume', VOLUMES), existing('DetachVolume', INSTANCES)], (lane) =>
      lane.detachVolume({ VolumeId: copy }),
    );
    const { ec2: lane } = account.withRole([existing('DeleteVolume', VOLUMES), existing('DeleteSnapshot', SNAPSHOTS)]);
    await refused(lane.deleteVolume({ VolumeId: await blank() }), 'UnauthorizedOperation');
    await lane.deleteVolume({ VolumeId: copy });
    await lane.deleteSnapshot({ SnapshotId });
  });
});
