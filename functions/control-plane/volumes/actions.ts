import type { Instance } from '../../../shared/clients/aws/auto-scaling.ts';
import type { VolumeSnapshot } from '../../../shared/clients/etcd-volumes.ts';
import type { MemberVolume } from '../../../shared/store/table/cluster.ts';

/** The subject is a volume's id, or an EBS snapshot's. */
export type VolumeAction = { readonly subject: string } & (
  | { readonly kind: 'tag-volume'; readonly key: string; readonly value: string }
  | { readonly kind: 'snapshot-volume'; readonly volume: MemberVolume; readonly firstTriedAt: number }
  | { readonly kind: 'copy-volume'; readonly snapshot: VolumeSnapshot; readonly instance: Instance }
  | { readonly kind: 'attach-volume'; readonly instanceId: string; readonly device: string }
  | { readonly kind: 'detach-volume' | 'delete-volume' | 'delete-volume-snapshot' }
);
