/** Handles the `muster` commands that change something. It only records the request, and the lanes do the work. */
import type { Answer, Refused } from '../../shared/api/operator.ts';
import { connectAutoScaling } from '../../shared/clients/aws/auto-scaling.ts';
import { connectQueues } from '../../shared/clients/aws/queues.ts';
import { connectSts } from '../../shared/clients/aws/sts.ts';
import { connectTable } from '../../shared/clients/aws/table.ts';
import { connectSnapshots } from '../../shared/clients/snapshots/bucket.ts';
import { timeoutsOn } from '../../shared/clients/timeout.ts';
import { startProcess } from '../../shared/controller/lambda/process.ts';
import { handleRequest } from './answer.ts';

const { clock, log, client, environment } = startProcess('operator');
const aws = { client, withTimeout: timeoutsOn(clock) };

export function handler(event: unknown): Promise<Answer | Refused> {
  return handleRequest(event, {
    clock,
    log,
    table: connectTable(aws, environment('MUSTER_TABLE')),
    wake: connectQueues(aws, environment),
    stsHost: environment('MUSTER_STS_HOST'),
    identify: connectSts(aws, environment('AWS_REGION')),
    autoScaling: connectAutoScaling(aws),
    snapshots: connectSnapshots(aws, environment('MUSTER_BUCKET')),
  });
}
