/** The administrators' door. It only records what is wanted: the lanes do the work. */
import { connectAutoScaling } from '../../shared/clients/auto-scaling.ts';
import { connectSnapshots } from '../../shared/clients/bucket.ts';
import { cutoffAt } from '../../shared/clients/cutoff.ts';
import { connectSts } from '../../shared/clients/identity.ts';
import { connectQueues } from '../../shared/clients/queues.ts';
import { connectTable } from '../../shared/clients/table.ts';
import { startBasics } from '../../shared/lane/basics.ts';
import type { Answer, Refused } from '../../shared/operations.ts';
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
