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
    const status = await follow(viewer, options);
    print(status, options);
    process.exitCode = isSettledAndHealthy(status) ? 0 : 1;
  });

/** Shows progress until the status that ends the command. Once there has been an answer, a failed call is only news. */
async function follow(viewer: Viewer, options: Options): Promise<Status> {
  const giveUpAt = systemClock.now() + options.timeout;
  let status: Observed<Status> = await viewer.status();
  let shown = '';
  for (;;) {
    const isLate = options.wait && systemClock.now() >= giveUpAt;
    if (isUnknown(status) && isLate) throw new Error(status.unknown);
    if (!isUnknown(status) && (options.wait ? isSettledAndHealthy(status) || isLate : !options.watch)) return status;
    const gist = gistOf(status, options);
    if (gist !== shown && options.watch && !isUnknown(status)) print(status, options);
    else if (gist !== shown) console.error(gist);
    shown = gist;
    await sleep(systemClock, POLL_INTERVAL);
    status = await observe('The cluster', () => viewer.status());
  }
}

function gistOf(status: Observed<Status>, { watch }: Options): string {
  if (isUnknown(status)) return status.unknown;
  return watch ? JSON.stringify({ ...status, at: undefined }) : (notReadyReasons({ ...status, failures: [] })[0] ?? '');
}

function print(status: Status, { json, watch }: Options): void {
  if (watch && !json) console.clear();
  console.log(json ? JSON.stringify(status, undefined, watch ? undefined : 2) : renderStatus(status));
}
