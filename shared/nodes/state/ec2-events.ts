import type { ReceiveContext } from '../../controller/lane.ts';
import { INSTANCE_ID_PATTERN } from '../../core/names.ts';
import { observe } from '../../core/observed.ts';
import { readSpec } from '../../store/table/spec.ts';
import type { ClusterClients } from './clients.ts';

/** No rule can tell whose instance has stopped or ended. No pass is owed when EC2 says that all were somebody else's. */
export async function concernsCluster(
  messages: readonly string[],
  { table, ec2 }: ReceiveContext & ClusterClients,
): Promise<boolean> {
  const ids = messages.flatMap((body) => changedInstance(body) ?? []);
  if (ids.length === 0 || ids.length < messages.length) return true;
  const areAllForeign = await observe('EC2', async () => {
    const [{ spec }, machines] = await Promise.all([readSpec(table), ec2.machines(ids)]);
    return ids.every((id) => machines.some((machine) => machine.id === id && machine.cluster !== spec.name));
  });
  return areAllForeign !== true;
}

function changedInstance(body: string): string | undefined {
  try {
    const event: { 'detail-type'?: unknown; detail?: { 'instance-id'?: unknown } } = JSON.parse(body);
    const id = String(event.detail?.['instance-id']);
    return event['detail-type'] === 'EC2 Instance State-change Notification' && INSTANCE_ID_PATTERN.test(id)
      ? id
      : undefined;
  } catch {
    return undefined;
  }
}
