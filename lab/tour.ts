/** `npm start`: a cluster comes up, grows and shrinks, driven by the commands that a user would type. */

import type { Status } from '../shared/api/viewer.ts';
import { describeError } from '../shared/core/errors.ts';
import { layoutOf } from './daemon/layout.ts';
import { labVariables } from './host/environment.ts';
import { down, up } from './host/lifecycle.ts';
import { stepPrinter, withLiveLog } from './host/logs.ts';
import { checkoutRoot } from './tools/paths.ts';
import { missingForFullLab } from './tools/prerequisites.ts';
import { run } from './tools/run.ts';
import { NEWEST_PACKAGED_KUBERNETES } from './tools/toolchain.ts';

// A lab of its own, so that the tour never ends one that is in use.
const lab = layoutOf(`tour-${process.pid}`);
const print = stepPrinter();
const missing = missingForFullLab();
const light = missing.length > 0;

function heading(text: string): void {
  console.log(`\n== ${text}`);
}

async function quietly(program: string, ...args: string[]): Promise<string> {
  return run(program, args, { env: { ...process.env, ...(await labVariables(lab)) }, cwd: checkoutRoot });
}

async function type(program: string, ...args: string[]): Promise<void> {
  console.log(`$ ${[program, ...args].join(' ')}`);
  process.stdout.write(await quietly(program, ...args));
}

async function cdk(...args: string[]): Promise<void> {
  console.log(`$ cdk ${args.join(' ')}`);
  // With --ci it prints to its standard output.
  process.stdout.write(await quietly('cdk', ...args, '--ci'));
}

async function tour(): Promise<void> {
  if (light) console.log(['This tour uses the light lab, whose machines are scripted.', ...missing].join('\n  '));
  heading(`Deploying cluster.yaml to the ${light ? 'light ' : ''}lab`);
  console.log(`The file comes with Kubernetes ${NEWEST_PACKAGED_KUBERNETES}, the newest that conda-forge has.`);
  await up(lab, { empty: true, light }, (message) => print('lab', message));
  await cdk('bootstrap');
  await cdk('deploy', '--require-approval', 'never', '--progress', 'errors-only');
  await type('kubectl', 'get', 'nodes');

  heading('Starting a workload under a disruption budget');
  await type('kubectl', 'apply', '-f', 'lab/tour-workload.yaml');
  await type('kubectl', 'wait', 'deployment/web', '--for=jsonpath={.status.readyReplicas}=6', '--timeout=3m');

  heading('Scaling out, as cluster-autoscaler would');
  const { groups } = JSON.parse(await quietly('muster', 'status', '--json', '--wait')) as Status;
  const group = groups.find(({ role, desired, maxSize }) => role === 'worker' && desired < maxSize);
  if (!group) throw new Error('the tour needs a node group in cluster.yaml that has room to grow');
  const size = ['--auto-scaling-group-name', group.awsName, '--desired-capacity', String(group.desired + 1)];
  await type('aws', 'autoscaling', 'set-desired-capacity', ...size);
  await type('muster', 'status', '--wait');

  heading('Scaling in a node that has pods');
  const busy = await quietly('kubectl', 'get', 'pods', '-l', 'app=web', '-o', 'jsonpath={.items[0].spec.nodeName}');
  const victim = ['--instance-id', busy, '--should-decrement-desired-capacity', '--query', 'Activity.Description'];
  await type('aws', 'autoscaling', 'terminate-instance-in-auto-scaling-group', ...victim);
  await quietly('muster', 'status', '--wait');
  await type('muster', 'explain', busy);
  await type('kubectl', 'get', 'nodes');
  await type('kubectl', 'get', 'pods', '-o', 'wide');
}

for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) {
  process.on(signal, () => void down(lab, { force: true }).then(() => process.exit(130)));
}

try {
  await withLiveLog(lab, print, async () => {
    await tour();
    heading('Deleting the stack');
    await cdk('destroy', '--force');
    const failure = await down(lab);
    if (failure) throw new Error(failure);
  });
  console.log(`\nDone, and nothing is left. For a cluster that stays: bin/muster lab up${light ? ' --light' : ''}`);
} catch (error) {
  console.error(describeError(error));
  process.exitCode = 1;
  await down(lab, { force: true });
}
