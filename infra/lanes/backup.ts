import { SNAPSHOT_MEMORY } from '../lambda/function.ts';
import { describeFleet } from '../permissions.ts';
import type { Wire } from './lane-config.ts';

export const backup: Wire = ({ store }) => ({
  variables: { MUSTER_BUCKET: store.bucket.bucketName },
  grants: [describeFleet, ...store.snapshotGrants('PutObject', 'AbortMultipartUpload', 'DeleteObject')],
  wakes: ['control-plane'],
  overrides: { memorySize: SNAPSHOT_MEMORY },
});
