/** The health checks of the preflight. A check whose source did not answer fails. */
import type { Instance } from '../../../shared/clients/aws/auto-scaling.ts';
import { isUnknown, knownOrNone } from '../../../shared/core/observed.ts';
import { awaitsUserNetwork } from '../../../shared/nodes/state/cluster-state.ts';
import { isHealthyVoter } from '../../../shared/nodes/state/etcd-members.ts';
import { describeMember } from '../etcd/membership.ts';
import { type ControlPlane, inService, memberOf, nodeOf } from '../state/world.ts';

const COMPONENTS = ['kube-controller-manager', 'kube-scheduler'];

export function failedChecks(world: ControlPlane, toRemove: Instance | undefined): string[] {
  const { members, nodes, components, terminations, joins } = world;
  const others = inService(world).filter(({ id }) => id !== toRemove?.id);
  const expected = [...inService(world), ...terminations, ...joins].map(({ id }) => id);
  const sources = others.length > 0 ? [members, nodes, components] : [members];
  const faults = [
    ...sources.flatMap((source) => (isUnknown<unknown>(source) ? [source.unknown] : [])),
    ...others.flatMap((instance) => failedChecksOn(world, instance)),
    ...knownOrNone(members).flatMap(({ alarms }) => alarms.map((alarm) => `etcd has the alarm ${alarm}`)),
    ...knownOrNone(members)
      .filter(({ name }) => !expected.includes(name) && !(name === '' && joins.length > 0))
      .map((member) => `${describeMember(member)} is no instance of the group`),
  ];
  return [...new Set(faults)];
}

export function failedChecksOn(world: ControlPlane, instance: Instance): string[] {
  const { id } = instance;
  const { spec, members, nodes, components, readyApis } = world;
  const member = memberOf(world, id);
  const faults: string[] = [];
  if (!isUnknown(nodes) && !nodeOf(world, instance)?.isReady && !awaitsUserNetwork(spec, nodes)) {
    faults.push(`Node ${id} is not Ready`);
  }
  if (!isUnknown(members) && !isHealthyVoter(member)) faults.push(`${id} has no healthy etcd member`);
  if (!isUnknown(members) && !readyApis.includes(member?.address ?? ''))
    faults.push(`the API server of ${id} is not ready`);
  if (isUnknown(components)) return faults;
  const ready = components.filter((pod) => pod.namespace === 'kube-system' && pod.isReady).map(({ name }) => name);
  const down = COMPONENTS.filter((component) => !ready.includes(`${component}-${id}`));
  return [...faults, ...down.map((component) => `${component} of ${id} is not ready`)];
}
