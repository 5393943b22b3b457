import { Command } from 'commander';
import { describePause, howToResume } from '../../shared/api/viewer.ts';
import { type CommonOptions, clusterOption, instanceId, jsonOption } from '../arguments.ts';
import { openCluster } from '../cluster.ts';
import { ifInterrupted } from '../interrupt.ts';
import { print } from '../output.ts';

export const replaceCommand = new Command('replace')
  .description('have an instance replaced, as safely as in a rollout')
  .argument('<instance>', 'its id', instanceId)
  .option('--cancel', 'withdraw the request, unless its drain or the change to etcd has begun')
  .addOption(clusterOption())
  .addOption(jsonOption())
  .action(async (id: string, options: CommonOptions & { cancel?: boolean }) => {
    const { operate } = await openCluster(options.cluster);
    if (options.cancel) {
      ifInterrupted(`${id} may still be replaced: see "muster status"`);
      const cancelled = await operate({ ask: 'cancel-replace', instanceId: id });
      const text = `The request to replace ${id} is cancelled. It stays, unless Muster has another reason to replace it.`;
      return print(cancelled, options, text);
    }
    ifInterrupted(`the replacement may have been requested: "muster replace ${id} --cancel" withdraws it`);
    const answer = await operate({ ask: 'replace', instanceId: id });
    const { group, heldBy } = answer;
    const when = heldBy
      ? ` after "${howToResume(heldBy)}": ${describePause(heldBy)}.`
      : '. Follow it with "muster status --wait".';
    print(answer, options, `${id} of group ${group} will be replaced${when}`);
  });
