/** Which volume holds each etcd member's data. */
import { etcdVolumeOf } from '../../../shared/clients/aws/ec2.ts';
import type { MemberVolume } from '../../../shared/store/table/cluster.ts';
import type { JoinRecord } from '../../../shared/store/table/lifecycle.ts';
import { recordedVoters } from '../state/records.ts';
import { type ControlPlane, machineOf } from '../state/world.ts';

/** EC2 shows neither the volume nor the address of a terminated instance, so they are recorded with each voter. */
export function volumeOf(world: ControlPlane, instanceId: string): MemberVolume | undefined {
  const machine = machineOf(world, instanceId);
  const record = world.joins.find(({ id }) => id === instanceId)?.record;
  return (
    recordedVoters(world).find(({ name }) => name === instanceId)?.volume ??
    volumeIn(record ?? { instanceId, address: machine?.address, etcdVolumeId: etcdVolumeOf(machine) })
  );
}

export function volumeIn(join: Pick<JoinRecord, 'instanceId' | 'address' | 'etcdVolumeId'>): MemberVolume | undefined {
  const { instanceId, address, etcdVolumeId: id } = join;
  return id && address ? { id, instanceId, address } : undefined;
}
