import { ClusterCommand, type CommonOptions } from '../arguments.ts';
import { openCluster } from '../cluster.ts';
import { ifInterrupted } from '../interrupt.ts';
import { print, whenItStarts } from '../output.ts';

export const reapplyCommand = new ClusterCommand('reapply')
  .description("put an add-on's objects back as they are declared")
  .argument('<addon>', "an add-on's name, such as cilium")
  .addCommonOptions()
  .action(async (addon: string, options: CommonOptions) => {
    const { operate } = await openCluster(options.cluster);
    ifInterrupted('it may have taken effect: see "muster status"');
    const answer = await operate({ ask: 'reapply', addon });
    print(answer, options, `Add-on ${addon} will be applied again${whenItStarts(answer)}`);
  });
