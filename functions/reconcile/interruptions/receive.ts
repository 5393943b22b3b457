import { chunks } from '../../../shared/clients/aws/aws.ts';
import type { Write } from '../../../shared/clients/aws/table.ts';
import type { ReceiveContext } from '../../../shared/controller/lane.ts';
import { SECOND, sleep } from '../../../shared/core/clock.ts';
import { knownOrNone, observe } from '../../../shared/core/observed.ts';
import type { ClusterClients } from '../../../shared/nodes/state/clients.ts';
import { type Notice, noticeId, notices, replacements } from '../../../shared/store/table/replacements.ts';
import { readSpec } from '../../../shared/store/table/spec.ts';
import { isLaunch, noticesIn } from './notices.ts';

type Context = ReceiveContext & ClusterClients;

const WRITES_PER_TRANSACTION = 100;
const TRIES = 7;

/** An EventBridge rule cannot filter by cluster. So every notice is stored, and other clusters' are deleted again. */
export async function receiveNotices(messages: readonly string[], context: Context): Promise<boolean> {
  const others = messages.filter((message) => !isLaunch(message));
  const read = others.map(noticesIn);
  const received = [...new Map(read.flatMap((some) => some ?? []).map((each) => [noticeId(each), each])).values()];
  const isWoken = messages.length === 0 || read.includes(undefined);
  const hasLaunch = others.length < messages.length;
  if (received.length === 0) return isWoken || (hasLaunch && (await isRolling(context)));
  const writes = received.map((notice) => notices.put(noticeId(notice), notice));
  await writeWithRetries(context, writes);
  const foreign = knownOrNone(await observe('EC2', () => removeForeign(received, context)));
  return isWoken || hasLaunch || foreign.length < received.length;
}

/** Only a rollout needs launch events, and a burst of them must not cost a pass each. */
async function isRolling({ table }: ReceiveContext): Promise<boolean> {
  return (await replacements.list(table)).some(({ isRollout }) => isRollout);
}

async function removeForeign(received: readonly Notice[], { table, ec2 }: Context): Promise<Notice[]> {
  const ids = received.map((each) => each.instanceId);
  const [{ spec }, machines] = await Promise.all([readSpec(table), ec2.machines(ids)]);
  const foreign = received.filter(({ instanceId }) =>
    machines.some(({ id, cluster }) => id === instanceId && cluster !== spec.name),
  );
  for (const some of chunks(foreign, WRITES_PER_TRANSACTION)) await table.write(some.map(noticeId).map(notices.remove));
  return foreign;
}

/** The queue would deliver a failed message again, but long after a Spot warning's two minutes. */
async function writeWithRetries({ table, clock }: ReceiveContext, writes: readonly Write[]): Promise<void> {
  for (let tries = 1; ; tries++) {
    try {
      for (const some of chunks(writes, WRITES_PER_TRANSACTION)) await table.write(some);
      return;
    } catch (error) {
      if (tries === TRIES) throw error;
      await sleep(clock, (SECOND / 4) * 2 ** tries);
    }
  }
}
