import { VOLUME_NOT_FOUND } from '../../../shared/clients/etcd-volumes.ts';
import { describeError, isErrorNamed } from '../../../shared/core/errors.ts';
import { CONTROL_PLANE_GROUP, TAGS } from '../../../shared/core/names.ts';
import { groupNamed, type Spec } from '../../../shared/spec/spec.ts';
import { putState } from '../../../shared/store/table/control-plane.ts';
import type { ActionOf } from '../actions.ts';
import type { Context } from '../clients.ts';
import type { VolumeAction } from './actions.ts';

export function applyVolumeAction(action: VolumeAction, context: Context): Promise<void> {
  const { etcdVolumes, spec } = context;
  switch (action.kind) {
    case 'tag-volume':
      return etcdVolumes.tag(action.subject, action.key, action.value);
    case 'snapshot-volume':
      return snapshotVolume(context, action);
    case 'copy-volume':
      return etcdVolumes.createCopy(action.snapshot, action.instance, tagsOf(spec));
    case 'attach-volume':
      return etcdVolumes.attach(action.subject, action.instanceId, action.device);
    case 'detach-volume':
      return etcdVolumes.detach(action.subject);
    case 'delete-volume':
      return etcdVolumes.remove(action.subject);
    case 'delete-volume-snapshot':
      return etcdVolumes.removeSnapshot(action.subject);
  }
}

/** A failure is stored too, since the wait for a volume runs from its first try. */
async function snapshotVolume(context: Context, { volume, firstTriedAt }: ActionOf<'snapshot-volume'>): Promise<void> {
  const { etcdVolumes, spec, clock, save } = context;
  const outcome = await etcdVolumes.createSnapshot(volume.id, tagsOf(spec)).then(
    () => ({}),
    (error: unknown) => ({ failure: describeError(error), isMissing: isErrorNamed(error, VOLUME_NOT_FOUND) }),
  );
  const { instanceId } = volume;
  await save(putState({ about: 'volume-snapshot', instanceId, firstTriedAt, triedAt: clock.now(), ...outcome }));
}

/** With the user's own, which an organisation may require of every new volume. */
function tagsOf(spec: Spec): Record<string, string> {
  return { ...groupNamed(spec, CONTROL_PLANE_GROUP)?.tags, [TAGS.cluster]: spec.name, [TAGS.role]: 'control-plane' };
}
