import * as z from 'zod/mini';
import type { Write } from '../../clients/aws/table.ts';
import { DAY } from '../../core/clock.ts';
import { collection } from '../collection.ts';

/** When a worker last got a new Node, by a join or by registering again. Snapshots may hold its earlier Nodes. */
const rejoinSchema = z.object({ instanceId: z.string(), at: z.number() });

/** Longer than snapshots are kept. */
const LIFETIME = 365 * DAY;

export const rejoins = collection('rejoin', rejoinSchema);

export function putRejoin(instanceId: string, at: number): Write {
  return rejoins.put(instanceId, { instanceId, at }, at + LIFETIME);
}
