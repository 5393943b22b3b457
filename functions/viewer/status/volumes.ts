/** The status of etcd's volumes. */
import type { EtcdVolumeStatus } from '../../../shared/api/viewer.ts';
import { etcdVolumeOf } from '../../../shared/clients/aws/ec2.ts';
import type { EtcdVolume } from '../../../shared/clients/etcd-volumes.ts';
import { CONTROL_PLANE_GROUP } from '../../../shared/core/names.ts';
import { isUnknown, knownOrNone } from '../../../shared/core/observed.ts';
import { isKept } from '../../../shared/store/table/cluster.ts';
import type { ClusterView } from '../observe.ts';

export function etcdVolumeStatuses({ etcdVolumes, init }: ClusterView): EtcdVolumeStatus[] | undefined {
  if (isUnknown(etcdVolumes)) return undefined;
  function stateOf(volume: EtcdVolume): EtcdVolumeStatus['state'] {
    const { copyOf, attachment, instanceId } = volume;
    if (copyOf) return 'copy';
    if (isKept(volume, init)) return 'kept';
    if (attachment) return 'attached';
    return instanceId ? 'detached' : 'unknown';
  }
  return etcdVolumes.map((volume) => {
    const { id, zone, attachment, instanceId = attachment?.instanceId } = volume;
    return { id, zone, instanceId, state: stateOf(volume) };
  });
}

export function etcdVolumeWarnings(view: ClusterView): string[] {
  const { kept, unknown } = Object.groupBy(etcdVolumeStatuses(view) ?? [], ({ state }) => state);
  const names = knownOrNone(view.members).map(({ name }) => name);
  const without = knownOrNone(view.machines).filter(
    (machine) => names.includes(machine.id) && machine.state === 'running' && !etcdVolumeOf(machine),
  );
  const idsOf = (items: readonly { readonly id: string }[]): string => items.map(({ id }) => id).join(', ');
  const remedy = 'delete each with "aws ec2 delete-volume" once you no longer need it';
  return [
    without.length > 0 &&
      `etcd's data is lost with ${idsOf(without)} on termination: run "muster roll ${CONTROL_PLANE_GROUP}" to move it to volumes that outlive their machines`,
    kept && `Muster keeps ${idsOf(kept)}, which may hold writes that a recovery did not restore: ${remedy}`,
    unknown && `the control plane has left ${idsOf(unknown)}, which Muster did not see attached for etcd: ${remedy}`,
  ].filter((warning) => typeof warning === 'string');
}
