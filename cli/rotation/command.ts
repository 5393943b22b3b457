import { Argument, Option } from 'commander';
import type { Answer } from '../../shared/api/operator.ts';
import type { Status } from '../../shared/api/viewer.ts';
import {
  CREDENTIALS,
  type CredentialName,
  listCredentials,
  ROTATION,
  stepsOf,
} from '../../shared/core/rotation-steps.ts';
import { ClusterCommand, type CommonOptions, timeoutOption } from '../arguments.ts';
import { type Cluster, openCluster } from '../cluster.ts';
import { Failure } from '../failure.ts';
import { ifInterrupted } from '../interrupt.ts';
import { print, whenItStarts } from '../output.ts';
import { type Progress, pollUntilDone } from '../poll.ts';

interface Options extends CommonOptions {
  readonly now?: boolean;
  readonly wait?: boolean;
  readonly timeout: number;
  readonly cancel?: boolean;
  readonly published?: boolean;
  readonly skipWindow?: boolean;
}

export const rotateCommand = new ClusterCommand('rotate')
  .description("replace the cluster's keys, through rollouts of its machines")
  .addArgument(new Argument('[credentials...]', 'which to rotate; all three if none is named').choices(CREDENTIALS))
  .option('--now', 'do not wait for the maintenance window')
  .option('--wait', 'return once the old credentials are withdrawn')
  .addOption(timeoutOption('how long --wait waits', '24h'))
  .addOption(new Option('--cancel', 'end a rotation that has not switched yet').conflicts(['now', 'wait', 'published']))
  .addOption(new Option('--published', 'say that your own issuer serves the new key').conflicts(['now', 'wait']))
  .addOption(
    new Option('--skip-window', 'let the rotation that is under way go on outside the maintenance window').conflicts([
      'now',
      'wait',
      'cancel',
      'published',
    ]),
  )
  .addCommonOptions()
  .action(async (named: CredentialName[], options: Options) => {
    if (named.length > 0 && (options.cancel || options.published || options.skipWindow))
      throw new Failure(
        'usage',
        'name no credential with --cancel, --published or --skip-window: each is about the whole rotation',
      );
    const cluster = await openCluster(options.cluster);
    if (options.cancel) {
      const answer = await cluster.operate({ ask: 'cancel-rotation' });
      return print(answer, options, `The rotation of ${listCredentials(answer.credentials)} is cancelled.`);
    }
    if (options.published)
      return print(await cluster.operate({ ask: 'confirm-published' }), options, 'The rotation may switch.');
    if (options.skipWindow)
      return print(
        await cluster.operate({ ask: 'skip-rotation-window' }),
        options,
        'The rotation no longer waits for the maintenance window.',
      );
    return rotate(cluster, named.length > 0 ? named : [...CREDENTIALS], options);
  });

async function rotate(cluster: Cluster, credentials: CredentialName[], options: Options): Promise<void> {
  ifInterrupted('nothing was changed');
  const status = await cluster.status();
  // The operator function refuses a second rotation, whatever the first does to the cluster's health.
  if (!status.rotation && !status.isHealthy)
    throw new Error(`${cluster.name} is not healthy, so no rotation begins: ${status.problems.join('; ')}`);
  if (!status.rotation) console.error(describeRollouts(credentials));
  ifInterrupted('the rotation may have begun: see "muster status"; "muster rotate --cancel" ends it');
  const answer = await cluster.operate({ ask: 'rotate', credentials, skipsWindow: options.now });
  const what = listCredentials(answer.credentials);
  if (!options.wait) return print(answer, options, `Muster will rotate ${what}${whenItBegins(answer)}`);

  const goesOn = 'the rotation goes on: see "muster status"';
  ifInterrupted(goesOn);
  const isRotated = await pollUntilDone(async () => progressOf(await cluster.status(), answer), options.timeout);
  if (isRotated === undefined) throw new Failure('timed-out', `the time is up, and ${goesOn}`);
  if (!isRotated) throw new Error('"muster rotate --cancel" has ended this rotation');
  const advice = credentials.includes('authorities') ? ' Everyone should run "muster kubeconfig" again.' : '';
  print(answer, options, `Muster has rotated ${what}.${advice}`);
}

function describeRollouts(credentials: readonly CredentialName[]): string {
  const roles = stepsOf(credentials).map(({ role }) => role);
  const workers = roles.filter((role) => role === 'worker').length;
  return `This takes ${roles.length} rollouts: ${roles.length - workers} of the control plane, and ${workers || 'none'} of the workers.`;
}

function whenItBegins(answer: Answer<'rotate'>): string {
  const { waitsUntil, heldBy } = answer;
  return waitsUntil && !heldBy ? `, in the maintenance windows from ${waitsUntil}.` : whenItStarts(answer);
}

function progressOf({ rotation, rotatedAt, waits }: Status, asked: Answer<'rotate'>): Progress<boolean> {
  if (rotation?.requestedAt !== asked.requestedAt)
    return { done: asked.credentials.every((name) => (rotatedAt?.[name] ?? '') >= asked.requestedAt) };
  const needPerson = ['rotation-blocked', 'rollout-halted', 'replacement-held', 'paused', 'maintenance-window'];
  const obstacles = waits.filter(({ reason, subject }) => needPerson.includes(reason) || subject === ROTATION);
  const [obstacle] = obstacles.map(({ subject, detail }) => (subject === ROTATION ? detail : `${subject}: ${detail}`));
  return { message: [rotation.detail, `${rotation.nodesLeft.length} to replace`, obstacle].filter(Boolean).join('; ') };
}
