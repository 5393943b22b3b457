/** The command's signature and the function's check of it, with the lab's STS between them. */
import { LambdaClient } from '@aws-sdk/client-lambda';
import { beforeEach, expect, it } from 'vitest';
import { handleRequest } from '../../../functions/operator/answer.ts';
import { signChallenge } from '../../../shared/api/access-client.ts';
import { operatorChallenge } from '../../../shared/api/operator.ts';
import { clientPool } from '../../../shared/clients/aws/aws.ts';
import { connectSts } from '../../../shared/clients/aws/sts.ts';
import { assume, identify } from '../access/sts.ts';
import { anOperator, WORKER } from './an-operator.ts';

const by = 'arn:aws:sts::123456789012:assumed-role/Admins/alice';
const PAUSE = { ask: 'pause', reason: ' audit ' };
const lambda = new LambdaClient({ credentials: await assume('Admins', 'alice') });
const proofOf = (request, cluster = 'demo') => signChallenge(lambda, operatorChallenge('sts.test', cluster, request));

let operator;
beforeEach(async () => {
  operator = await anOperator();
  operator.clients.identify = identify;
});

it('the caller of every command that changes something is recorded and logged, without the signature', async () => {
  const asked = [
    [PAUSE, 'muster pause'],
    [{ ask: 'resume' }, 'muster resume'],
    [{ ask: 'replace', instanceId: WORKER }, `muster replace ${WORKER}`],
    [{ ask: 'cancel-replace', instanceId: WORKER }, `muster replace ${WORKER} --cancel`],
    [{ ask: 'roll', group: 'general', step: 'retry' }, 'muster roll general --retry'],
    [{ ask: 'backup' }, 'muster backup'],
    [{ ask: 'restore', snapshot: 'freshest' }, 'muster restore freshest'],
    [{ ask: 'cancel-restore' }, 'muster restore --cancel'],
  ];
  for (const [request] of asked) {
    operator.now++;
    await operator.ask({ ...request, proof: await proofOf(request) });
  }

  expect(operator.records('command')).toMatchObject(asked.map(([, command]) => ({ command, by })));
  expect(operator.logged).toMatchObject(asked.map(([, command]) => [command, { by }]));
  expect(JSON.stringify(operator.logged)).not.toMatch(/signature|sessionToken/);
});

it.each([
  ['another request', () => proofOf({ ask: 'backup' })],
  ['another cluster', () => proofOf(PAUSE, 'other')],
])('a signature that was made for %s is refused', async (_what, proof) => {
  expect((await operator.ask({ ...PAUSE, proof: await proof() })).refused).toContain('SignatureDoesNotMatch');
  expect(operator.records('pause')).toEqual([]);
});

it('a command that is not signed is refused with the remedy, and a question is answered', async () => {
  expect((await handleRequest(PAUSE, operator.clients)).refused).toContain('upgrade the "muster" command');
  expect(operator.records('pause')).toEqual([]);
  expect((await handleRequest({ ask: 'snapshots' }, operator.clients)).snapshots).toHaveLength(6);
});

function stsAnswering(statusCode, code) {
  const body = `<ErrorResponse><Error><Code>${code}</Code></Error></ErrorResponse>`;
  const requestHandler = { handle: async () => ({ response: { statusCode, headers: {}, body: Buffer.from(body) } }) };
  return connectSts(
    { client: clientPool({ requestHandler, maxAttempts: 1 }), withTimeout: (call) => call() },
    'us-east-1',
  );
}

it('a signature that STS cannot read is refused', async () => {
  operator.clients.identify = stsAnswering(400, 'IncompleteSignature');
  expect((await operator.ask({ ...PAUSE, proof: await proofOf(PAUSE) })).refused).toContain('IncompleteSignature');
});

it.each([
  ['does not answer', () => Promise.reject(new Error('no answer in 10s'))],
  ['fails', stsAnswering(503, 'ServiceUnavailable')],
  ['throttles', stsAnswering(400, 'Throttling')],
])('while STS %s, a command is carried out in the name of its access key', async (_what, identify) => {
  operator.clients.identify = identify;
  const proof = await proofOf(PAUSE);
  await operator.ask({ ...PAUSE, proof });

  const by = `unverified access key ${proof.accessKeyId}`;
  expect(operator.records('pause')).toEqual([{ reason: 'audit', at: operator.now, by }]);
  expect(operator.logged).toMatchObject([['muster pause', { by }]]);
});
