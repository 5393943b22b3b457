import type { ReceiveContext } from '../../controller/lane.ts';
import { INSTANCE_ID_PATTERN, ROLES, type Role } from '../../core/names.ts';
import { observe } from '../../core/observed.ts';
import { readSpec } from '../../store/table/spec.ts';
import type { ClusterClients } from './clients.ts';

/** EventBridge cannot filter state changes by tag. False when EC2 says that all are of another cluster or role. */
export async function concernsRole(
  role: Role,
  messages: readonly string[],
  { table, ec2 }: ReceiveContext & ClusterClients,
): Promise<boolean> {
  const ids = messages.flatMap((body) => changedInstance(body) ?? []);
  if (ids.length === 0 || ids.length < messages.length) return true;
  const areAllForeign = await observe('EC2', async () => {
    const [{ spec }, machines] = await Promise.all([readSpec(table), ec2.machines(ids)]);
    const otherRole = ROLES.find((each) => each !== role);
    const foreign = machines.filter((machine) => machine.cluster !== spec.name || machine.role === otherRole);
    return ids.every((id) => foreign.some((machine) => machine.id === id));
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
