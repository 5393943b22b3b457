/** What "fails no request" means: for the writer, for a watch through the load balancer, and for a pod. */
import { expect } from 'vitest';
import { untilWriting } from '../control-plane.ts';
import { eventually } from '../lab.ts';
import { watch } from '../watch.ts';
import { startPodClient } from './pod-client.ts';

/** `fromPod` is for a change that replaces no worker, since the pod would go with its own. */
export async function expectNoFailedRequests(lab, writer, change, { fromPod = true } = {}) {
  const pod = fromPod ? await startPodClient(lab) : undefined;
  const seen = new Set();
  const stopWatch = await watch(lab, '/api/v1/namespaces/default/configmaps', (_, { metadata }) =>
    seen.add(metadata.name),
  );
  try {
    await change();
    await untilWriting(writer);
    const written = writer.writes.map(({ name }) => name);
    await eventually(() => expect(written.filter((name) => !seen.has(name))).toEqual([]));
  } finally {
    stopWatch();
  }
  const failed = { pod: (await pod?.stop()) ?? [], writer: await writer.failures(), lost: await writer.lost() };
  expect(failed).toEqual({ pod: [], writer: [], lost: [] });
}
