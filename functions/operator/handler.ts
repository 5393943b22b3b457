/** The administrators' door. It only records what is wanted: the lanes do the work. */

import type { Answer, Refused } from '../../shared/api/operator.ts';
import { connectAutoScaling } from '../../shared/clients/aws/auto-scaling.ts';
import { connectQueues } from '../../shared/clients/aws/queues.ts';
import { connectSts } from '../../shared/clients/aws/sts.ts';
import { connectTable } from '../../shared/clients/aws/table.ts';
import { connectSnapshots } from '../../shared/clients/snapshots/bucket.ts';
import { cutoffAt } from '../../shared/clients/timeout.ts';
import { startBasics } from '../../shared/controller/lambda/process.ts';
import { answer } from './answer.ts';

const { clock, log, client, environment } = startBasics('operator');
const aws = { client, cutoff: cutoffAt(clock) };

export function handler(event: unknown): Promise<Answer | Refused> {
  return answer(event, {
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
