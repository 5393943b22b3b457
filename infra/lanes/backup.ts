import { SNAPSHOT_MEMORY } from '../lambda/function.ts';
import { describeInstances } from '../permissions.ts';
import type { LaneSetup } from './lane-config.ts';

export const backup: LaneSetup = ({ store }) => ({
  variables: { MUSTER_BUCKET: store.bucket.bucketName },
  grants: [describeInstances, ...store.snapshotGrants('PutObject', 'AbortMultipartUpload', 'DeleteObject')],
  wakes: ['control-plane'],
  overrides: { memorySize: SNAPSHOT_MEMORY },
});
