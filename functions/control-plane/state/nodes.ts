/** The control-plane lane leaves out the workers' Nodes, so that its cost does not grow with them. */
import type { Kubernetes, Node } from '../../../shared/clients/kubernetes/types.ts';
import { GROUP_LABEL } from '../../../shared/core/names.ts';
import { awaitsUserNetwork } from '../../../shared/nodes/state/cluster-state.ts';
import type { Spec } from '../../../shared/spec/spec.ts';

/** Also selects a Node that has lost its label, and a foreign one with an instance's name. */
export function withoutWorkers({ groups }: Spec): string | undefined {
  const names = groups.filter(({ role }) => role === 'worker').map(({ name }) => name);
  return names.length > 0 ? `${GROUP_LABEL} notin (${names.join(',')})` : undefined;
}

export async function readNodes(kubernetes: Kubernetes, spec: Spec): Promise<Node[]> {
  const nodes = await kubernetes.nodes(withoutWorkers(spec));
  // A worker that is Ready would show that the user has installed a network.
  return awaitsUserNetwork(spec, nodes) ? kubernetes.nodes() : nodes;
}
