/** A kubelet gets a serving certificate for its own machine's names and addresses, and for nothing else. */
import { isIP } from 'node:net';
import type { Machine } from '../../../shared/clients/aws/ec2.ts';
import type { SigningRequest } from '../../../shared/clients/kubernetes/types.ts';
import { act, combine, dueAt, type Plan, type Step, waitForSource } from '../../../shared/controller/plan.ts';
import { SECOND } from '../../../shared/core/clock.ts';
import { isUnknown } from '../../../shared/core/observed.ts';
import { readRequestedIdentity } from '../../../shared/pki/requests.ts';
import type { ReconcileAction } from '../actions.ts';
import type { GroupMember, World } from '../state/world.ts';

export const SERVING_SIGNER = 'kubernetes.io/kubelet-serving';
const SERVING_USAGES = ['digital signature', 'key encipherment', 'server auth'];
/** A kubelet asks within seconds of registering. One that asks later is left to the schedule. */
const ASKS_WITHIN = 10 * SECOND;

export function kubeletUser(instanceId: string): string {
  return `system:node:${instanceId}`;
}

export function planServingCertificates(world: World): Plan<ReconcileAction> {
  if (world.unreadRequests) return waitForSource('serving certificates', world.unreadRequests);
  return combine(world.members.map((member) => awaitRequest(world, member) ?? approveOrDeny(member)));
}

/** Keeps the lane running, so that its watch sees the request. */
function awaitRequest({ now }: World, { node, servingRequests, join }: GroupMember): Step<never> {
  if (servingRequests.length > 0) return undefined;
  const since = node ? node.conditionSince : join?.attempt.tokenId && join.timeline.at(-1)?.at;
  return since && now < since + ASKS_WITHIN ? dueAt(since + ASKS_WITHIN) : undefined;
}

function approveOrDeny({ id, node, machine, servingRequests }: GroupMember): Step<ReconcileAction> {
  const open = servingRequests.filter((request) => !request.isDecided);
  if (open.length === 0 || !node) return undefined;
  if (isUnknown(machine)) return waitForSource(id, machine);
  if (machine?.state !== 'running') return undefined;
  return act(
    ...open.map((request): ReconcileAction => {
      const denial = reasonToDeny(request, machine);
      return denial
        ? { kind: 'deny-serving', subject: id, request, denial }
        : { kind: 'approve-serving', subject: id, request };
    }),
  );
}

export function reasonToDeny({ groups, usages, pem }: SigningRequest, machine: Machine): string | undefined {
  if (!groups.includes('system:nodes')) return 'it was not made by a kubelet';
  if (!usages.every((usage) => SERVING_USAGES.includes(usage))) return 'it asks for more than server usage';
  const identity = readRequestedIdentity(pem);
  if (!identity) return 'it cannot be read';
  const { commonNames, organisations, alternativeNames } = identity;
  if (commonNames.join() !== kubeletUser(machine.id)) return `its subject is not ${kubeletUser(machine.id)}`;
  if (organisations.join() !== 'system:nodes') return 'it names a group other than system:nodes';
  if (alternativeNames.length === 0) return 'it has no name or address';
  const own = [machine.id, ...machine.names].map((name) => `${isIP(name) ? 'ip' : 'dns'} ${name}`);
  const stray = alternativeNames.find(({ type, value }) => !own.includes(`${type} ${value}`));
  return stray && `EC2 does not list ${stray.value} for ${machine.id}`;
}
