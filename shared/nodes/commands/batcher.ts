import type { RunCommand } from '../../clients/aws/run-command.ts';
import { type Clock, sleep } from '../../core/clock.ts';
import { type Dispatch, type Order, sendOrders } from './entries.ts';

/** Sends one instance's order, and answers with its command's id. */
export type Courier = (dispatch: Dispatch, order: Order) => Promise<string>;

/** How long an order waits for company. */
const GATHER_FOR = 40;

interface Waiting {
  readonly order: Order;
  resolve(commandId: string): void;
  reject(error: unknown): void;
}

/** Gathers the orders of a pass into few commands, while each instance's action still succeeds or fails alone. */
export function createCourier(commands: RunCommand, clock: Clock): Courier {
  const gathering = new Map<string, Map<string, Waiting>>();

  async function sendLater(key: string, dispatch: Dispatch, waiting: Map<string, Waiting>): Promise<void> {
    let seen: number;
    do {
      seen = waiting.size;
      await sleep(clock, GATHER_FOR);
    } while (waiting.size > seen);
    gathering.delete(key);
    const orders = [...waiting.values()].map(({ order }) => order);
    for (const receipt of await sendOrders(commands, dispatch, orders)) {
      for (const { instanceId } of receipt.orders) {
        if ('error' in receipt) waiting.get(instanceId)?.reject(receipt.error);
        else waiting.get(instanceId)?.resolve(receipt.commandId);
      }
    }
  }

  return (dispatch, order) =>
    new Promise((resolve, reject) => {
      const key = JSON.stringify(dispatch);
      const waiting = gathering.get(key) ?? new Map<string, Waiting>();
      waiting.set(order.instanceId, { order, resolve, reject });
      if (gathering.has(key)) return;
      gathering.set(key, waiting);
      void sendLater(key, dispatch, waiting);
    });
}
