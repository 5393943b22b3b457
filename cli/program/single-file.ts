/** The entry point of the command as one file, which has neither the construct nor the lab. */
import { Command } from 'commander';
import { CLUSTER_COMMANDS } from './cluster-commands.ts';
import { run } from './run.ts';

const leftOut = (name: string) => async () =>
  new Command(name)
    .description('needs the whole package')
    .argument('[words...]')
    .allowUnknownOption()
    .action(() => {
      const remedy = `install cdk-muster with npm, from its tarball or git address, and run "npx muster ${name}"`;
      throw new Error(`this single file has no "${name}": ${remedy}`);
    });

void run({ ...CLUSTER_COMMANDS, init: leftOut('init'), diff: leftOut('diff'), lab: leftOut('lab') });
