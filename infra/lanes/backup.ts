import { BUCKET_FILES } from '../../shared/store/bucket.ts';
import { allow, describeInstances } from '../permissions.ts';
import type { LaneSetup } from './lane-config.ts';

export const backup: LaneSetup = ({ store }) => ({
  variables: { MUSTER_BUCKET: store.bucket.bucketName },
  grants: [
    describeInstances,
    ...store.snapshotGrants(
      'PutObject',
      'AbortMultipartUpload',
      'DeleteObject',
      ...(store.replica ? ['GetObject'] : []),
    ),
    ...(store.replica ? [allow(store.bucket.arnForObjects(BUCKET_FILES.cluster), 's3:GetObject', 's3:PutObject')] : []),
  ],
  wakes: ['control-plane'],
});
