import { AutoScaling } from '@aws-sdk/client-auto-scaling';
import { expect } from 'vitest';
import { eventually } from './lab.ts';

export async function workerGroup(lab, cluster) {
  const Filters = [{ Name: 'tag:muster/group', Values: ['general'] }];
  if (cluster) Filters.push({ Name: 'tag:muster/cluster', Values: [cluster] });
  const [group] = (await (await lab.client(AutoScaling)).describeAutoScalingGroups({ Filters })).AutoScalingGroups;
  return { ...group, ids: group.Instances.map(({ InstanceId }) => InstanceId) };
}

export async function resize(lab, DesiredCapacity, cluster) {
  const { AutoScalingGroupName } = await workerGroup(lab, cluster);
  await (await lab.client(AutoScaling)).setDesiredCapacity({ AutoScalingGroupName, DesiredCapacity });
}

/** Returns the new instances' ids. */
export async function addWorkers(lab, count = 1) {
  const before = await workerGroup(lab);
  await resize(lab, before.DesiredCapacity + count);
  return eventually(async () => {
    const added = (await workerGroup(lab)).ids.filter((id) => !before.ids.includes(id));
    expect(added).toHaveLength(count);
    return added;
  });
}

export async function terminate(lab, InstanceId) {
  const autoScaling = await lab.client(AutoScaling);
  await autoScaling.terminateInstanceInAutoScalingGroup({ InstanceId, ShouldDecrementDesiredCapacity: true });
}

/** Adds workers, and calls `rig` on them before Muster can run anything there. */
export async function addWorkersWithSetup(lab, count, rig) {
  await lab.ask('addFault', { kind: 'throttle', action: 'SendCommand' });
  const ids = await addWorkers(lab, count);
  for (const id of ids) await eventually(() => lab.onMachine(id, 'true'));
  await rig(...ids);
  await lab.ask('clearFaults', { kind: 'throttle' });
  return ids;
}

/** Puts a script in front of `kubeadm join`. It can call the real program as `$real "$@"`. */
export function interceptJoin(lab, id, script) {
  return lab.onMachine(
    id,
    `mv /usr/local/bin/kubeadm /usr/local/bin/kubeadm.real
cat >/usr/local/bin/kubeadm <<'SHIM'
#!/bin/bash
real=/usr/local/bin/kubeadm.real
if [[ $1 == join ]]; then
${script}
fi
exec $real "$@"
SHIM
chmod +x /usr/local/bin/kubeadm`,
  );
}

/** What `prepare` printed on the machine, for each attempt. */
export async function prepareOutputs(lab, id) {
  return (await lab.ask('commands'))
    .filter(({ script }) => script === 'prepare')
    .flatMap(({ invocations }) => invocations.filter(({ instanceId }) => instanceId === id))
    .map(({ output }) => output);
}

export async function bootstrapTokens(lab) {
  return (await lab.get('secrets', '-n', 'kube-system', '--field-selector', 'type=bootstrap.kubernetes.io/token'))
    .items;
}

export function tokenValue({ data }) {
  return `${atob(data['token-id'])}.${atob(data['token-secret'])}`;
}

export async function nodeNames(lab) {
  return (await lab.get('nodes')).items.map(({ metadata }) => metadata.name);
}

export function untilState(lab, id, state) {
  return eventually(async () => expect((await lab.explain(id)).state).toBe(state));
}
