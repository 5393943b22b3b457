/** The command's signature and the function's check of it, with the lab's STS between them. */
import { LambdaClient } from '@aws-sdk/client-lambda';
import { beforeEach, expect, it } from 'vitest';
import { prove } from '../../../shared/clients/access.ts';
import { operatorChallenge } from '../../../shared/operations.ts';
import { assume, identify } from '../access/sts.ts';
import { anOperator, WORKER } from './an-operator.ts';

const by = 'arn:aws:sts::123456789012:assumed-role/Admins/alice';
const PAUSE = { ask: 'pause', reason: ' audit ' };
const lambda = new LambdaClient({ credentials: await assume('Admins', 'alice') });
const proofOf = (request, cluster = 'demo') => prove(lambda, operatorChallenge('sts.test', cluster, request));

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

it.each([
  ['that is not signed', async () => PAUSE],
  ['while STS does not answer', async () => ({ ...PAUSE, proof: await proofOf(PAUSE) })],
])("a command %s is carried out in nobody's name", async (_what, request) => {
  operator.clients.identify = () => Promise.reject(new Error('no answer in 10s'));
  await operator.ask(await request());

  expect(operator.records('pause')).toEqual([{ reason: 'audit', at: operator.now }]);
  expect(operator.logged).toMatchObject([['muster pause', { by: 'unidentified' }]]);
});
