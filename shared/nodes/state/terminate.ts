import type { AutoScaling, Instance } from '../../clients/aws/auto-scaling.ts';
import type { Spec } from '../../spec/spec.ts';
import { isAtHook } from './lifecycle-state.ts';

/**
 * Terminates an instance through its group, which with `shrink` launches no other. Auto Scaling refuses that for one at
 * its launch hook, so the hook is abandoned instead. No terminate hook may fire after that.
 */
export async function terminateOrAbandon(
  { autoScaling, spec }: { readonly autoScaling: AutoScaling; readonly spec: Spec },
  instance: Instance,
  { shrink }: { readonly shrink: boolean },
): Promise<void> {
  if (!isAtHook(instance, 'launch')) return autoScaling.terminate(instance, { shrink });
  // This comes first, since a lower capacity could take an instance in service instead.
  const wasWaiting = await autoScaling.complete(spec.name, instance, 'launch', 'ABANDON');
  if (!wasWaiting) return autoScaling.terminate(instance, { shrink });
  if (!shrink) return;
  // People and the autoscaler resize worker groups too. Only Muster resizes the control-plane group.
  if (instance.role === 'worker') return autoScaling.decrement(instance.awsGroup);
  const group = (await autoScaling.groups(spec.name, instance.role)).find(
    ({ awsName }) => awsName === instance.awsGroup,
  );
  if (!group) throw new Error(`Auto Scaling does not list the group of ${instance.id}`);
  await autoScaling.resize(group, group.desired - 1);
}
