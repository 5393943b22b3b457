import { Command } from 'commander';
import { isSettledAndHealthy, notReadyReasons, type Status } from '../../shared/api/viewer.ts';
import type { Viewer } from '../../shared/api/viewer-client.ts';
import { SECOND, sleep, systemClock } from '../../shared/core/clock.ts';
import { isUnknown, type Observed, observe } from '../../shared/core/observed.ts';
import { type CommonOptions, clusterOption, timeoutOption } from '../arguments.ts';
import { openCluster } from '../cluster.ts';
import { renderStatus } from '../render-status.ts';

interface Options extends CommonOptions {
  readonly watch?: boolean;
  readonly wait?: boolean;
  readonly timeout: number;
}

const POLL_INTERVAL = 2 * SECOND;

export const statusCommand = new Command('status')
  .description(
    'show pauses, groups, nodes, etcd and backups, and why anything waits; exits 0 only when settled and healthy',
  )
  .addOption(clusterOption())
  .option('--json', 'print JSON; with --watch, one line a change')
  .option('--watch', 'keep showing it as it changes')
  .option('--wait', 'return once it is settled and healthy')
  .addOption(timeoutOption('how long --wait waits', '30m'))
  .action(async (options: Options) => {
    const viewer = await openCluster(options.cluster);
    const status = await pollStatus(viewer, options);
    printStatus(status, options);
    process.exitCode = isSettledAndHealthy(status) ? 0 : 1;
  });

/** Shows progress, and returns the final status. After the first call has worked, a failed one is shown and retried. */
async function pollStatus(viewer: Viewer, options: Options): Promise<Status> {
  const giveUpAt = systemClock.now() + options.timeout;
  let status: Observed<Status> = await viewer.status();
  let shown = '';
  for (;;) {
    const isLate = options.wait && systemClock.now() >= giveUpAt;
    if (isUnknown(status) && isLate) throw new Error(status.unknown);
    if (!isUnknown(status) && (options.wait ? isSettledAndHealthy(status) || isLate : !options.watch)) return status;
    const summary = summaryOf(status, options);
    if (summary !== shown && options.watch && !isUnknown(status)) printStatus(status, options);
    else if (summary !== shown) console.error(summary);
    shown = summary;
    await sleep(systemClock, POLL_INTERVAL);
    status = await observe('The cluster', () => viewer.status());
  }
}

function summaryOf(status: Observed<Status>, { watch }: Options): string {
  if (isUnknown(status)) return status.unknown;
  return watch ? JSON.stringify({ ...status, at: undefined }) : (notReadyReasons({ ...status, failures: [] })[0] ?? '');
}

function printStatus(status: Status, { json, watch }: Options): void {
  if (watch && !json) console.clear();
  console.log(json ? JSON.stringify(status, undefined, watch ? undefined : 2) : renderStatus(status));
}
