import { expect, it } from 'vitest';
import { deleteEtcdVolumes, mayDeleteAtTeardown } from '../../../functions/admin/teardown/etcd-volumes.ts';
import { connectEtcdVolumes } from '../../../shared/clients/etcd-volumes.ts';
import { HOUR, SECOND } from '../../../shared/core/clock.ts';
import { VOLUME_TAGS } from '../../../shared/core/names.ts';
import { Account } from '../cloud/account.ts';
import { awsOf } from './aws.ts';

const SAVED = { init: { state: 'done' }, newestSnapshot: {}, isCreationRollingBack: false };
const UNSAVED = { ...SAVED, snapshotFailure: 'etcd has no quorum' };

// biome-ignore format: one row a case
it.each([
  ['after a last snapshot', SAVED, {}, true],
  ['without one', UNSAVED, {}, false],
  ['that is a copy', UNSAVED, { copyOf: 'vol-2' }, true],
  ['during a recovery', { ...SAVED, init: { state: 'done', recovery: {} } }, {}, false],
  ['that a recovery kept', SAVED, { hasKeepTag: true }, false],
  ["that is not known to be etcd's", SAVED, { instanceId: undefined }, false],
  ['while the table does not answer', { ...SAVED, init: { unknown: 'no answer' } }, {}, false],
  ['when the table has lost its init record', { ...UNSAVED, init: undefined }, {}, false],
  ['of a cluster that never started', { ...UNSAVED, init: undefined, newestSnapshot: undefined }, {}, true],
  ['of a creation that failed', { ...UNSAVED, isCreationRollingBack: true }, {}, true],
])('a teardown decides on a volume %s', (_what, teardown, volume, isDeleted) => {
  expect(mayDeleteAtTeardown(teardown, { id: 'vol-1', instanceId: 'i-1', ...volume })).toBe(isDeleted);
});

it("waits for a volume to detach, lists one that stays attached, and leaves another stack's alone", async () => {
  const account = new Account();
  const { clock, cloud, vpc } = account;
  function launch(stack) {
    const { id } = cloud.ec2.putLaunchTemplate(undefined, {
      LaunchTemplateData: {
        ImageId: 'ami-1',
        BlockDeviceMappings: [{ DeviceName: '/dev/sdz', Ebs: { VolumeSize: 20, DeleteOnTermination: false } }],
        TagSpecifications: [{ ResourceType: 'volume', Tags: [{ Key: VOLUME_TAGS.stack, Value: stack }] }],
      },
    });
    return cloud.ec2.launch({ template: cloud.ec2.launchTemplate(id, '1'), subnetId: vpc.subnetIds[0], tags: {} }).id;
  }
  const [leaving, staying, earlier] = [launch('ours'), launch('ours'), launch('earlier')];
  await clock.advance(SECOND);
  const volumesOf = (stack) => connectEtcdVolumes(awsOf(account, account.aws), stack);
  const stuck = (await volumesOf('ours').list()).find(({ attachment }) => attachment.instanceId === staying);
  cloud.ec2.terminate(earlier);
  clock.after(10 * SECOND, () => cloud.ec2.terminate(leaving));

  let left;
  void deleteEtcdVolumes({ clock, etcdVolumes: volumesOf('ours') }, SAVED, clock.now() + HOUR).then((result) => {
    left = result;
  });
  while (!left) await clock.advance(SECOND);

  expect(left).toEqual([{ id: stuck.id, zone: stuck.zone, size: 20 }]);
  expect(await volumesOf('earlier').list()).toHaveLength(1);
});
