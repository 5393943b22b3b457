/** One command serves many instances: its `Orders` parameter has an entry for each, and each script picks its own. */
import { INSTANCES_A_CALL, type RunCommand } from '../../clients/aws/run-command.ts';
import { SECOND } from '../../core/clock.ts';
import { isErrorNamed } from '../../core/errors.ts';

export interface Order {
  readonly instanceId: string;
  readonly attempt: number;
  readonly expiresAt: number;
  /** Sealed files; `prepare` has none. */
  readonly envelope?: string;
}

export const ORDERS_PATTERN = '^[A-Za-z0-9+/=:,-]+$';

/** A document and its parameters may have 64 KB together. This is for the orders and what they share. */
export const MOST_ORDER_BYTES = 44_000;

export function encodeOrder({ instanceId, attempt, expiresAt, envelope = '' }: Order): string {
  return [instanceId, attempt, Math.floor(expiresAt / SECOND), envelope].join(':');
}

export function packOrders({ parameters }: Dispatch, orders: readonly Order[]): Order[][] {
  const room = MOST_ORDER_BYTES - JSON.stringify(parameters).length;
  const batches: Order[][] = [];
  let bytes = 0;
  for (const order of orders) {
    const size = encodeOrder(order).length + 1;
    const batch = batches.at(-1);
    const fits = batch !== undefined && batch.length < INSTANCES_A_CALL && bytes + size <= room;
    if (fits) batch.push(order);
    else batches.push([order]);
    bytes = fits ? bytes + size : size;
  }
  return batches;
}

export interface Dispatch {
  readonly document: string;
  readonly parameters: Readonly<Record<string, string>>;
}

export type Receipt = { readonly orders: readonly Order[] } & ({ commandId: string } | { error: unknown });

export async function sendOrders(
  commands: RunCommand,
  dispatch: Dispatch,
  orders: readonly Order[],
): Promise<Receipt[]> {
  return (await Promise.all(packOrders(dispatch, orders).map((batch) => sendBatch(commands, dispatch, batch)))).flat();
}

/** One instance that is unusable, or has lost its tags, fails its whole call, so the batch is halved until that instance is alone. */
async function sendBatch(commands: RunCommand, dispatch: Dispatch, orders: readonly Order[]): Promise<Receipt[]> {
  try {
    const parameters = { ...dispatch.parameters, Orders: orders.map(encodeOrder).join(',') };
    const instanceIds = orders.map((order) => order.instanceId);
    return [{ orders, commandId: await commands.send(dispatch.document, instanceIds, parameters) }];
  } catch (error) {
    if (orders.length === 1 || !isErrorNamed(error, 'InvalidInstanceId', 'AccessDeniedException'))
      return [{ orders, error }];
    const halves = [orders.slice(0, orders.length / 2), orders.slice(orders.length / 2)];
    return (await Promise.all(halves.map((half) => sendBatch(commands, dispatch, half)))).flat();
  }
}
