import { ClusterCommand, type CommonOptions, instanceId } from '../arguments.ts';
import { openCluster } from '../cluster.ts';
import { ifInterrupted } from '../interrupt.ts';
import { print, whenItStarts } from '../output.ts';

export const replaceCommand = new ClusterCommand('replace')
  .description('have an instance replaced, as safely as in a rollout')
  .argument('<instance>', 'its id', instanceId)
  .option('--cancel', 'withdraw the request, unless its drain or the change to etcd has begun')
  .addCommonOptions()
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
    print(answer, options, `${id} of group ${answer.group} will be replaced${whenItStarts(answer, '')}`);
  });
