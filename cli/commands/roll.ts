import { Option } from 'commander';
import { ClusterCommand, type CommonOptions } from '../arguments.ts';
import { openCluster } from '../cluster.ts';
import { ifInterrupted } from '../interrupt.ts';
import { print, whenItStarts } from '../output.ts';

const OUTCOMES = {
  begin: 'will have all its current nodes replaced',
  retry: 'will try another canary, if its rollout is halted',
  cancel: 'will keep the nodes that only "muster roll" had made outdated',
};

export const rollCommand = new ClusterCommand('roll')
  .description("have a group's nodes replaced, after a canary")
  .argument('<group>', 'a node group, or control-plane')
  .addOption(new Option('--retry', 'only let a halted rollout try again').conflicts('cancel'))
  .option('--cancel', 'withdraw an earlier "muster roll"')
  .addCommonOptions()
  .action(async (group: string, options: CommonOptions & { retry?: boolean; cancel?: boolean }) => {
    const { operate } = await openCluster(options.cluster);
    const step = options.retry ? 'retry' : options.cancel ? 'cancel' : 'begin';
    ifInterrupted(`it may have taken effect: see "muster status"; "muster roll ${group} --cancel" withdraws a roll`);
    const answer = await operate({ ask: 'roll', group, step });
    print(answer, options, `Group ${group} ${OUTCOMES[step]}${whenItStarts(answer)}`);
  });
