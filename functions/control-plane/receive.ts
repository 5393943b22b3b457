import type { ReceiveContext } from '../../shared/controller/lane.ts';
import { concernsRole } from '../../shared/nodes/state/ec2-events.ts';
import { joinRecords } from '../../shared/store/table/lifecycle.ts';
import type { ControlPlaneClients } from './clients.ts';

/** Workers run `prepare` and `join` too, and a thousand of them must not keep this lane making passes. */
export async function needsPass(
  messages: readonly string[],
  context: ReceiveContext & ControlPlaneClients,
): Promise<boolean> {
  const { prepare, join } = context.documents;
  const others = messages.filter((body) => ![prepare, join].includes(documentNamedIn(body)));
  if (others.length === messages.length) return concernsRole('control-plane', messages, context);
  if ((await joinRecords('control-plane').list(context.table)).length > 0) return true;
  return others.length > 0 && concernsRole('control-plane', others, context);
}

function documentNamedIn(body: string): string {
  try {
    const event: { detail?: { 'document-name'?: unknown } } = JSON.parse(body);
    return String(event.detail?.['document-name']);
  } catch {
    return '';
  }
}
