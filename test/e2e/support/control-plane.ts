import { ElasticLoadBalancingV2 } from '@aws-sdk/client-elastic-load-balancing-v2';
import { expect } from 'vitest';
import { eventually } from './lab.ts';

export const memberNames = ({ etcd }) => etcd.map(({ name }) => name).sort();

/** Waits until none of them is a member or an instance any longer, and the cluster has settled. */
export async function untilReplaced(lab, ids, size) {
  await eventually(async () => expect((await lab.status()).nodes.filter(({ id }) => ids.includes(id))).toEqual([]));
  const status = await lab.settled();
  const controlPlanes = status.nodes.filter(({ group }) => group === 'control-plane').map(({ id }) => id);
  expect(memberNames(status)).toEqual(controlPlanes.sort());
  expect(status.etcd.filter(({ isHealthy, isLearner }) => isHealthy && !isLearner)).toHaveLength(size);
  const nodes = (await lab.get('nodes')).items.map(({ metadata }) => metadata.name);
  expect(nodes.sort()).toEqual(status.nodes.map(({ id }) => id).sort());
  return status;
}

/** etcd is back before the API servers are, and a load balancer with no healthy target sends requests to any. */
export async function untilRouting(lab, size) {
  const elb = await lab.client(ElasticLoadBalancingV2);
  const [{ TargetGroupArn }] = (await elb.describeTargetGroups({})).TargetGroups;
  await eventually(async () => {
    const { TargetHealthDescriptions } = await elb.describeTargetHealth({ TargetGroupArn });
    expect(TargetHealthDescriptions.map(({ TargetHealth }) => TargetHealth.State)).toEqual(Array(size).fill('healthy'));
  });
}

export function untilWaiting(lab, subject, reason) {
  return eventually(async () =>
    expect((await lab.status()).waits).toContainEqual(expect.objectContaining({ subject, reason })),
  );
}

/** Returns the first write that was acknowledged from now on. */
export async function untilWriting(writer) {
  const from = Date.now();
  return eventually(() => {
    const write = writer.writes.find(({ at }) => at > from);
    expect(write).toBeDefined();
    return write;
  });
}
