import type { Command } from 'commander';
import type { Answer } from '../../shared/api/operator.ts';
import { ClusterCommand, type CommonOptions, timeoutOption } from '../arguments.ts';
import { openCluster } from '../cluster.ts';
import { Failure } from '../failure.ts';
import { ifInterrupted } from '../interrupt.ts';
import { elapsed, megabytes, print, table } from '../output.ts';
import { pollUntilDone } from '../poll.ts';

const listCommand = new ClusterCommand('list')
  .description('list the snapshots, newest first')
  .addCommonOptions()
  .action(async (_options, command: Command) => {
    // Commander gives these flags to `backup`, which declares them too, even when they follow `list`.
    const options = command.optsWithGlobals<CommonOptions>();
    const answer = await (await openCluster(options.cluster)).operate({ ask: 'snapshots' });
    print(answer, options, renderSnapshots(answer));
  });

export const backupCommand = new ClusterCommand('backup')
  .description('take a snapshot of etcd now, and wait for it')
  .addCommonOptions()
  .addOption(timeoutOption('how long to wait', '15m'))
  .addCommand(listCommand)
  .action(async (options: CommonOptions & { timeout: number }) => {
    const { operate } = await openCluster(options.cluster);
    ifInterrupted('the snapshot may still be taken: see "muster backup list"');
    const { requestedAt } = await operate({ ask: 'backup' });
    const answer = await pollUntilDone(async () => {
      const progress = await operate({ ask: 'backup-progress', requestedAt });
      return progress.snapshot || progress.failure ? { done: progress } : { message: 'Taking a snapshot' };
    }, options.timeout);
    if (!answer)
      throw new Failure('timed-out', 'the snapshot is not finished yet, and stays requested: see "muster status"');
    if (!answer.snapshot) throw new Error(`the snapshot failed, and will be tried again: ${answer.failure}`);
    const { id, bytes, revision } = answer.snapshot;
    print(answer, options, `Snapshot ${id} is stored and verified: ${megabytes(bytes)}, revision ${revision}.`);
  });

function renderSnapshots({ cluster, at, snapshots }: Answer<'snapshots'>): string {
  if (snapshots.length === 0) return `${cluster} has no snapshot yet: "muster backup" takes one.`;
  return table([
    ['SNAPSHOT', 'AGE', 'SIZE', 'REVISION', 'ETCD', 'KUBERNETES', ''],
    ...snapshots.map(({ id, takenAt, bytes, revision, etcdVersion, kubernetesVersion, undoes }) => [
      id,
      elapsed(takenAt, at),
      megabytes(bytes),
      revision,
      etcdVersion,
      kubernetesVersion,
      undoes ? `undoes the restore of ${elapsed(undoes, at)} ago` : '',
    ]),
  ]);
}
