import { expect, it } from 'vitest';
import { MINUTE, SECOND } from '../../../../shared/core/clock.ts';
import { Account } from '../account.ts';

function withTargetGroup(TargetType) {
  const account = new Account();
  const settings = { TargetType, Protocol: 'TCP', Port: 80, VpcId: account.vpc.id };
  return { account, arn: account.cloud.loadBalancing.putTargetGroup('shop', settings) };
}

it("keeps a group's instances in its target group, and drains one before it terminates", async () => {
  const { account, arn } = withTargetGroup('instance');
  const { autoScaling, loadBalancing } = account.cloud;
  const [id] = await account.launch(1, { TargetGroupARNs: [arn] });
  const stateAfter = async (duration) => {
    await account.clock.advance(duration);
    const target = loadBalancing
      .targetGroup(arn)
      .statuses()
      .find(({ instanceId }) => instanceId === id);
    return [autoScaling.group('workers').instances.find((each) => each.id === id)?.state, target?.state];
  };

  expect(await stateAfter(0)).toEqual(['InService', 'unused']);
  autoScaling.terminateInstance(id, { shrink: false });
  expect(await stateAfter(5 * MINUTE - SECOND)).toEqual(['Terminating', 'draining']);
  expect(await stateAfter(MINUTE)).toEqual([undefined, undefined]);
});

it('deregisters an instance as it enters Standby, before it has a successor', async () => {
  const { account, arn } = withTargetGroup('instance');
  const { autoScaling, loadBalancing } = account.cloud;
  const [id] = await account.launch(1, { TargetGroupARNs: [arn] });

  autoScaling.enterStandby('workers', [id], { shrink: false });

  expect(loadBalancing.targetGroup(arn).statuses()).toMatchObject([{ instanceId: id, state: 'draining' }]);
});

it('refuses a group a target group of addresses', async () => {
  const { account, arn } = withTargetGroup('ip');

  await expect(account.launch(1, { TargetGroupARNs: [arn] })).rejects.toThrow('target type instance');
});
