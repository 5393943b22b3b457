import { once } from 'node:events';
import { Command } from 'commander';
import { shellDocumentName } from '../../shared/api/access.ts';
import { type CommonOptions, clusterOption, instanceId } from '../arguments.ts';
import { openCluster } from '../cluster.ts';
import { startSession } from '../session.ts';

/** The aws command's exit code when AWS answers with an error. */
const REFUSED_BY_AWS = 254;

export const shellCommand = new Command('shell')
  .description('open a root shell on a node through Session Manager; needs a grant with "shell: true"')
  .argument('<instance>', 'its id', instanceId)
  .addOption(clusterOption())
  .action(async (target: string, options: CommonOptions) => {
    const { name, region, access } = await openCluster(options.cluster);
    // For its errors about credentials and the cluster's name, which say more than the aws command's.
    await access.describe();
    const session = { region: await region(), target, document: shellDocumentName(name) };
    const child = await startSession(session, { stdio: 'inherit' });
    // The terminal sends these to the plugin too, which passes them on to the shell.
    for (const signal of ['SIGINT', 'SIGQUIT', 'SIGTSTP']) process.on(signal, () => {});
    const [code] = await once(child, 'exit');
    if (code === REFUSED_BY_AWS) {
      throw new Error(`no shell was opened: it needs a grant with "shell: true", and a running instance of ${name}`);
    }
    process.exitCode = code ?? 1;
  });
