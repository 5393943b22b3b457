import { Command } from 'commander';
import { describePause, howToResume } from '../../shared/api/viewer.ts';
import { type CommonOptions, clusterOption, jsonOption } from '../arguments.ts';
import { openCluster } from '../cluster.ts';
import { ifInterrupted } from '../interrupt.ts';
import { print } from '../output.ts';

export const reapplyCommand = new Command('reapply')
  .description("put an add-on's objects back as they are declared")
  .argument('<addon>', "an add-on's name, such as cilium")
  .addOption(clusterOption())
  .addOption(jsonOption())
  .action(async (addon: string, options: CommonOptions) => {
    const { operate } = await openCluster(options.cluster);
    ifInterrupted('it may have taken effect: see "muster status"');
    const answer = await operate({ ask: 'reapply', addon });
    const { heldBy } = answer;
    const when = heldBy
      ? `, after "${howToResume(heldBy)}": ${describePause(heldBy)}.`
      : '. Follow it with "muster status --wait".';
    print(answer, options, `Add-on ${addon} will be applied again${when}`);
  });
