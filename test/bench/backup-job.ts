/** The part of the backup bench that one function runs. It has its own process, so only its costs are measured. */
import { connectWriter } from '../../functions/backup/clients.ts';
import { clientPool } from '../../shared/clients/aws/aws.ts';
import { connectSnapshots } from '../../shared/clients/snapshots/bucket.ts';

const { port, identity, databaseBytes } = JSON.parse(process.env.ETCD);
// No time limit, so that a run that misses it still gives its figures.
const withTimeout = (call) => call(new AbortController().signal);
const bucket = connectSnapshots({ client: clientPool(), withTimeout }, 'backups');

const JOBS = {
  take() {
    const marks = { takenAt: Date.now(), revision: 1, etcdVersion: 'bench', kubernetesVersion: 'bench', databaseBytes };
    return connectWriter(bucket, async () => identity, port).take('127.0.0.1', marks);
  },
  async check() {
    const [snapshot] = await bucket.list();
    if (!(await bucket.isValid(snapshot))) throw new Error('the stored snapshot is corrupt');
    return snapshot;
  },
};

void JOBS[process.argv[2]]().then(({ bytes }) => {
  const { userCPUTime, systemCPUTime, maxRSS } = process.resourceUsage();
  const cpuSeconds = (userCPUTime + systemCPUTime) / 1e6;
  console.log(JSON.stringify({ bytes, seconds: process.uptime(), cpuSeconds, peakBytes: maxRSS * 1024 }));
});
