import type { SendCommandRequest } from '@aws-sdk/client-ssm';
import { describe, expect, it } from 'vitest';
import { HOUR, MINUTE, SECOND, sleep } from '../../../shared/core/clock.ts';
import { Account, SUCCESS } from './account.ts';

function aDocument(line = 'echo {{ word }}', allowedPattern = '^[a-z]+$'): object {
  const inputs = { runCommand: [line], timeoutSeconds: 600 };
  const parameters = { word: { type: 'String', allowedPattern } };
  return { schemaVersion: '2.2', parameters, mainSteps: [{ action: 'aws:runShellScript', name: 'say', inputs }] };
}

async function cluster(size: number, prepare: (account: Account) => void = () => {}) {
  const account = new Account();
  account.cloud.runCommand.putDocument('greet', aDocument());
  prepare(account);
  const InstanceIds = await account.launch(size);
  const { ssm } = account.aws;
  return {
    account,
    InstanceIds,
    async send(input: Partial<SendCommandRequest> = {}) {
      const sent = await ssm.sendCommand({
        DocumentName: 'greet',
        InstanceIds,
        Parameters: { word: ['hi'] },
        ...input,
      });
      await account.clock.advance(SECOND);
      return sent.Command?.CommandId;
    },
    async details() {
      return (await ssm.listCommandInvocations({})).CommandInvocations?.map(({ StatusDetails }) => StatusDetails);
    },
    async pings() {
      return (await ssm.describeInstanceInformation({})).InstanceInformationList?.map(({ PingStatus }) => PingStatus);
    },
  };
}

describe('an agent', () => {
  it('loses its connection with its way out', async () => {
    const { account, pings } = await cluster(1);
    expect(await pings()).toEqual(['Online']);
    account.cloud.network.remove(account.vpc.natRouteId);
    expect(await pings()).toEqual(['ConnectionLost']);
  });

  it('takes no command while its machine hangs, and takes it after a reboot', async () => {
    const { account, InstanceIds, send, details } = await cluster(1);
    account.cloud.ec2.hang(InstanceIds[0] ?? '');
    await send();
    expect(await details()).toEqual(['Pending']);
    await account.aws.ec2.rebootInstances({ InstanceIds });
    await account.clock.advance(5 * SECOND);
    expect(await details()).toEqual(['Success']);
  });

  it('registers only once its role allows it', async () => {
    const Statement = { Effect: 'Deny', Action: 'ssmmessages:*', Resource: '*' };
    const { account, pings, send } = await cluster(1, ({ cloud }) => cloud.iam.putPolicy('node', 'no', { Statement }));
    await expect(send()).rejects.toMatchObject({ name: 'InvalidInstanceId' });
    account.cloud.iam.deletePolicy('node', 'no');
    expect(await pings()).toEqual(['Online']);
  });

  it('can be made slow, for a number of instances', async () => {
    const fault = { kind: 'slow-agent', delay: MINUTE, group: 'workers', count: 2 } as const;
    const { account, pings } = await cluster(3, ({ cloud }) => cloud.faults.add(fault));
    expect(await pings()).toHaveLength(1);
    await account.clock.advance(MINUTE);
    expect(await pings()).toHaveLength(3);
  });

  it('runs five commands at once', async () => {
    const { account, send, details } = await cluster(1);
    account.hardware.act = () => sleep(account.clock, MINUTE).then(() => SUCCESS);
    for (let sent = 0; sent < 6; sent++) await send();
    expect(await details()).toEqual(['Pending', ...Array(5).fill('InProgress')]);
    await account.clock.advance(2 * MINUTE);
    expect(await details()).toEqual(Array(6).fill('Success'));
    expect(account.clock.pending()).toBe(0);
  });
});

describe('a command', () => {
  it('runs its script with the parameters put in, and announces each status', async () => {
    const { account, send, InstanceIds } = await cluster(1);
    await send();
    const environment = { AWS_SSM_INSTANCE_ID: InstanceIds[0], AWS_SSM_REGION_NAME: 'us-east-1' };
    expect(account.hardware.scripts).toEqual([
      { name: 'say', text: 'echo hi\n', parameters: { word: 'hi' }, environment },
    ]);
    const events = account.cloud.events.history().filter(({ event }) => event['detail-type'].includes('Invocation'));
    expect(events.map(({ event }) => event.detail.status)).toEqual(['InProgress', 'Success']);
  });

  it.each([
    ['InvalidParameters', { Parameters: { word: ['HI'] } }],
    ['InvalidParameters', { Parameters: {} }],
    ['InvalidDocument', { DocumentName: 'other' }],
    ['MaxDocumentSizeExceeded', { Parameters: { word: ['a'.repeat(65_536)] } }],
    ['ValidationException', { InstanceIds: Array(51).fill('i-0123456789abcdef0') }],
  ])('is refused with %s', async (name, input) => {
    const { send } = await cluster(1);
    await expect(send(input)).rejects.toMatchObject({ name });
  });

  it('keeps the start of long output on the wire, and all of it in the history', async () => {
    const { account, send, InstanceIds } = await cluster(1);
    account.hardware.act = async () => ({ exitCode: 3, stdout: 'o'.repeat(30_000), stderr: 'e'.repeat(9000) });
    const CommandId = await send();
    const one = await account.aws.ssm.getCommandInvocation({ CommandId, InstanceId: InstanceIds[0] });
    expect(one).toMatchObject({ Status: 'Failed', ResponseCode: 3 });
    expect([one.StandardOutputContent?.length, one.StandardErrorContent?.length]).toEqual([24_000, 8000]);
    const listed = await account.aws.ssm.listCommandInvocations({ CommandId, Details: true });
    expect(listed.CommandInvocations?.[0]?.CommandPlugins?.[0]?.Output).toHaveLength(2500);
    expect(account.cloud.runCommand.history()[0]?.invocations[0]?.steps[0]?.stdout).toHaveLength(30_000);
  });

  it('goes to no more instances after an error, by default', async () => {
    const { account, send, details } = await cluster(3);
    account.hardware.act = async () => ({ ...SUCCESS, exitCode: 1 });
    await send({ MaxConcurrency: '1' });
    expect((await details())?.sort()).toEqual(['Failed', 'Terminated', 'Terminated']);
    expect((await account.aws.ssm.listCommands({})).Commands).toMatchObject([{ Status: 'Failed', ErrorCount: 1 }]);
  });

  it('is killed at the timeout of its step', async () => {
    const { account, send, details } = await cluster(1);
    account.hardware.act = (_, signal) => sleep(account.clock, HOUR, signal).then(() => SUCCESS);
    await send();
    await account.clock.advance(10 * MINUTE);
    expect(await details()).toEqual(['ExecutionTimedOut']);
  });

  it('never starts when it arrives too late', async () => {
    const { account, send, details } = await cluster(1);
    account.cloud.faults.add({ kind: 'late-commands', delay: MINUTE });
    await send({ TimeoutSeconds: 30 });
    await account.clock.advance(HOUR);
    expect([await details(), account.hardware.scripts]).toEqual([['DeliveryTimedOut'], []]);
  });

  it('stays in progress until it expires when its machine goes off', async () => {
    const { account, send, details } = await cluster(1);
    account.hardware.act = () => Promise.reject(new Error('off'));
    await send({ TimeoutSeconds: 60 });
    await account.clock.advance(10 * MINUTE);
    expect(await details()).toEqual(['InProgress']);
    await account.clock.advance(MINUTE);
    expect(await details()).toEqual(['DeliveryTimedOut']);
  });

  it('can be made to run twice', async () => {
    const { account, send } = await cluster(1, ({ cloud }) => cloud.faults.add({ kind: 'repeat-commands' }));
    await send();
    expect(account.hardware.scripts).toHaveLength(2);
  });
});

describe('a document', () => {
  it('may use only the parameters that it declares, and patterns that the agent can compile', () => {
    const { runCommand } = new Account().cloud;
    expect(() => runCommand.putDocument('greet', aDocument('echo {{ other }}'))).toThrow(/"other" is not declared/);
    expect(() => runCommand.putDocument('greet', aDocument('true', '^a{1,4096}$'))).toThrow(/cannot compile/);
  });
});
