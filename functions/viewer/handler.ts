/** Handles `muster status`, `diff` and `explain`. It changes nothing, so invoking it gives read-only access. */
import type { Diff, Explanation, Status, ViewerRequest } from '../../shared/api/viewer.ts';
import { connectAutoScaling } from '../../shared/clients/aws/auto-scaling.ts';
import { connectEc2 } from '../../shared/clients/aws/ec2.ts';
import { machineErrors } from '../../shared/clients/aws/instance-types.ts';
import { connectStack } from '../../shared/clients/aws/stack.ts';
import { connectTable } from '../../shared/clients/aws/table.ts';
import { connectEtcd } from '../../shared/clients/etcd.ts';
import { connectEtcdVolumes } from '../../shared/clients/etcd-volumes.ts';
import { connectSnapshots } from '../../shared/clients/snapshots/bucket.ts';
import { timeoutsOn } from '../../shared/clients/timeout.ts';
import { startRuntime, withMemoryAlarm } from '../../shared/controller/lambda/runtime.ts';
import { embeddedMeter } from '../../shared/controller/metrics/embedded.ts';
import { connectCluster } from '../../shared/nodes/state/cluster-access.ts';
import { diffOf } from './diff.ts';
import { explain, readHistory } from './explain.ts';
import { viewerGauges } from './gauges.ts';
import { observeCluster } from './observe.ts';
import { statusOf } from './status/status.ts';

const runtime = startRuntime('viewer');
const { clock, client, environment, keyring } = runtime;
const aws = { client, withTimeout: timeoutsOn(clock) };

export const handler = withMemoryAlarm(runtime, answer);

async function answer(request: ViewerRequest | null): Promise<Status | Diff | Explanation | null> {
  const table = connectTable(aws, environment('MUSTER_TABLE'));
  if (request?.ask === 'explain') return explain(await readHistory(table, String(request.instanceId)), clock.now());
  if (request?.ask !== 'status' && request?.ask !== 'diff')
    throw new Error('this function answers "status", "diff" and "explain": upgrade the stack');
  const cluster = connectCluster(aws, runtime);
  const etcd = connectEtcd(keyring(cluster.authorities, 'etcd'), aws.withTimeout);
  const stack = connectStack(aws, environment('MUSTER_STACK_ID'));
  const clients = { ...cluster, stack, clock, table, etcd, autoScaling: connectAutoScaling(aws), ec2: connectEc2(aws) };
  const view = await observeCluster({
    ...clients,
    snapshots: connectSnapshots(aws, environment('MUSTER_BUCKET')),
    etcdVolumes: connectEtcdVolumes(aws, environment('MUSTER_STACK_ID')),
  });
  embeddedMeter(view.spec.name, viewerGauges(view));
  if (request.ask === 'status') return statusOf(view);
  return diffOf(view, request.proposal, await machineErrors(aws, request.proposal.groups));
}
