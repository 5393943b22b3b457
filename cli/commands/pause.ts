import type { Answer } from '../../shared/api/operator.ts';
import { describePause, howToResume, type PauseStatus } from '../../shared/api/viewer.ts';
import { ClusterCommand, type CommonOptions } from '../arguments.ts';
import { openCluster } from '../cluster.ts';
import { ifInterrupted } from '../interrupt.ts';
import { print } from '../output.ts';

const GROUP_HELP = 'a node group, or control-plane; without one, the whole cluster';

export const pauseCommand = new ClusterCommand('pause')
  .description('stop repairs, restores, replacements, forced deletions and add-on changes; works with the API down')
  .argument('[group]', GROUP_HELP)
  .requiredOption('--reason <text>', 'why, for whoever finds the pause')
  .addCommonOptions()
  .action(async (group: string | undefined, options: CommonOptions & { reason: string }) => {
    const { operate } = await openCluster(options.cluster);
    ifInterrupted(`the pause may be in force: see "muster status"; "${howToResume({ group })}" lifts it`);
    const answer = await operate({ ask: 'pause', group, reason: options.reason });
    const paused = group ? `Group ${group} of ${answer.cluster}` : answer.cluster;
    print(answer, options, `${paused} is paused until "${howToResume({ group })}".`);
  });

export const resumeCommand = new ClusterCommand('resume')
  .description('lift a pause')
  .argument('[group]', GROUP_HELP)
  .addCommonOptions()
  .action(async (group: string | undefined, options: CommonOptions) => {
    const { operate } = await openCluster(options.cluster);
    ifInterrupted('the pause may have been lifted: see "muster status"');
    const answer = await operate({ ask: 'resume', group });
    print(answer, options, renderResumed(group, answer));
  });

function renderResumed(group: string | undefined, { cluster, wasPaused, pauses }: Answer<'resume'>): string {
  const subject = group ? `group ${group}` : `${cluster} as a whole`;
  const stillApplies = (pause: PauseStatus): boolean => group === undefined || pause.group === undefined;
  return [
    wasPaused ? `The pause of ${subject} is lifted.` : `There was no pause of ${subject}.`,
    ...pauses.filter(stillApplies).map((pause) => `But ${describePause(pause)}, until "${howToResume(pause)}".`),
  ].join('\n');
}
