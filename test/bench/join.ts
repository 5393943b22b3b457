/** One worker joins through Muster, and one by hand with the same scripts. Both are timed from their launch hook. */
import { DynamoDBClient } from '@aws-sdk/client-dynamodb';
import { documentContent } from '../../infra/ssm-documents.ts';
import { REGION } from '../../lab/cloud/account.ts';
import { connectTable } from '../../shared/clients/aws/table.ts';
import { timeoutsOn } from '../../shared/clients/timeout.ts';
import { MINUTE, systemClock } from '../../shared/core/clock.ts';
import { encodeEntry } from '../../shared/nodes/commands/entries.ts';
import { prepareParameters } from '../../shared/nodes/commands/prepare.ts';
import { joinFiles } from '../../shared/nodes/kubeadm/files.ts';
import { BOOTSTRAP_GROUP, tokenUser } from '../../shared/nodes/kubeadm/tokens.ts';
import { seal } from '../../shared/pki/seal.ts';
import { readSpec } from '../../shared/store/table/spec.ts';
import { isReady } from '../e2e/support/readiness.ts';
import { watch } from '../e2e/support/watch.ts';
import { addAwsLatency, REALISTIC } from './aws-latency.ts';
import { inLab, until } from './lab.ts';
import { ratio, repeat, report } from './report.ts';

const SETTINGS = { controlPlane: { size: 1 }, nodeGroups: { general: { minSize: 1, maxSize: 2 } } };
const [TOKEN_ID, TOKEN_SECRET] = ['byhand', '0123456789abcdef'];
/** Two joins differ by about as much as the targets allow, so a median takes more of them. */
const JOINS_A_RUN = 3;
const CLOSELY = { every: 20 };

export function benchJoin({ runs }) {
  return inLab('full', SETTINGS, async (lab) => {
    const cluster = await admitByHand(lab);
    const results = await repeat(JOINS_A_RUN * runs, async () => ({
      muster: await timeLaunch(lab, (id) => untilContinued(lab, id)),
      byHand: await timeByHand(lab, cluster),
      realistic: await addAwsLatency(lab).then(() => timeLaunch(lab, (id) => untilContinued(lab, id))),
    }));
    const byHand = results.map((result) => result.byHand);
    const figureOf = (way) =>
      ratio(
        results.map((result) => result[way]),
        byHand,
      );
    return report([
      { work: 'One worker, hook to CONTINUE, against by hand', ...figureOf('muster'), most: 1.15 },
      { work: `  ${REALISTIC}`, ...figureOf('realistic'), most: 1.6 },
    ]);
  });
}

async function timeLaunch(lab, finish) {
  const known = (await lab.group('general')).Instances.map(({ InstanceId }) => InstanceId);
  const isAtHook = ({ InstanceId, LifecycleState }) => !known.includes(InstanceId) && LifecycleState === 'Pending:Wait';
  let launched;
  await lab.resize('general', 2);
  const look = async () => {
    launched = (await lab.group('general')).Instances.find(isAtHook);
    return launched;
  };
  await until('an instance is at its hook', look, CLOSELY);
  const startedAt = performance.now();
  const { InstanceId, AvailabilityZone: zone, InstanceType: type } = launched;
  await finish(InstanceId, { id: InstanceId, group: 'general', role: 'worker', zone, type });
  const time = performance.now() - startedAt;

  await lab.autoScaling.terminateInstanceInAutoScalingGroup({ InstanceId, ShouldDecrementDesiredCapacity: true });
  await lab.ask('clearFaults', {});
  await lab.settled();
  return time;
}

function untilContinued(lab, id) {
  const stateOf = async () => (await lab.group('general')).Instances.find(({ InstanceId }) => InstanceId === id);
  return until('it got CONTINUE', async () => (await stateOf()).LifecycleState !== 'Pending:Wait', CLOSELY);
}

async function timeByHand(lab, { spec, authority }) {
  const ready = new Set();
  const stop = await watch(lab, '/api/v1/nodes', (_type, node) => {
    if (isReady(node)) ready.add(node.metadata.name);
  });
  // Muster waits for an agent, and so leaves this machine alone.
  await lab.ask('addFault', { kind: 'slow-agent', delay: 10 * MINUTE });
  // It is still at its hook when it is terminated.
  await lab.ask('addFault', { kind: 'cancel-launches' });
  return timeLaunch(lab, async (id, instance) => {
    const order = (envelope) =>
      encodeEntry({ instanceId: id, attempt: 1, expiresAt: Date.now() + 5 * MINUTE, envelope });
    await until(
      'the machine is up',
      () =>
        lab.onMachine(id, 'test -d /run/systemd/system').then(
          () => true,
          () => false,
        ),
      CLOSELY,
    );
    const parameters = prepareParameters(spec, instance, { kubernetesVersion: spec.kubernetesVersion });
    const output = await lab.onMachine(id, script('prepare', id, { ...parameters, Orders: order() }));
    const files = joinFiles(instance, { spec, region: REGION }, { token: `${TOKEN_ID}.${TOKEN_SECRET}`, authority });
    await lab.onMachine(
      id,
      script('join', id, { Orders: order(await seal(/^recipient: (\S+)/m.exec(output)[1], files)) }),
    );
    await until('its Node is Ready', () => ready.has(id), CLOSELY);
  }).finally(stop);
}

function script(name, instanceId, parameters) {
  const { runCommand } = documentContent(name).mainSteps[0].inputs;
  const text = [`export AWS_SSM_INSTANCE_ID=${instanceId}`, ...runCommand].join('\n');
  return text.replace(/\{\{ (\w+) \}\}/g, (_, parameter) => parameters[parameter]);
}

/** As with plain kubeadm, the token is there beforehand and its requests are approved unasked. Neither is timed. */
async function admitByHand(lab) {
  const token = {
    apiVersion: 'v1',
    kind: 'Secret',
    type: 'bootstrap.kubernetes.io/token',
    metadata: { namespace: 'kube-system', name: `bootstrap-token-${TOKEN_ID}` },
    stringData: {
      'token-id': TOKEN_ID,
      'token-secret': TOKEN_SECRET,
      'usage-bootstrap-authentication': 'true',
      'auth-extra-groups': BOOTSTRAP_GROUP,
    },
  };
  await lab.apply(token);
  const role = '--clusterrole=system:certificates.k8s.io:certificatesigningrequests:nodeclient';
  await lab.run('kubectl', 'create', 'clusterrolebinding', 'by-hand', role, `--user=${tokenUser(TOKEN_ID)}`);
  const authority = await lab.run('kubectl', 'get', 'configmap/kube-root-ca.crt', '-o', 'jsonpath={.data.ca\\.crt}');
  const aws = { client: () => lab.client(DynamoDBClient), withTimeout: timeoutsOn(systemClock) };
  const { spec } = await readSpec(connectTable(aws, (await lab.ask('inventory')).tables[0]));
  return { spec, authority };
}
