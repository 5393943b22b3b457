import type { ReceiveContext } from '../../controller/lane.ts';
import { INSTANCE_ID_PATTERN } from '../../core/names.ts';
import { observe } from '../../core/observed.ts';
import { readSpec } from '../../store/table/spec.ts';
import type { ClusterClients } from './clients.ts';

/** EventBridge cannot filter state changes by cluster. Returns false when EC2 says that none is about this cluster. */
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
    const isStateChange = event['detail-type'] === 'EC2 Instance State-change Notification';
    return isStateChange && INSTANCE_ID_PATTERN.test(id) ? id : undefined;
  } catch {
    return undefined;
  }
}
