/** Nothing is deleted on uncertain data, and nothing that is not Muster's is changed. */
import type { Node, ObjectName, SigningRequest } from '../../../../shared/clients/kubernetes/types.ts';
import type { LeaveRecord } from '../../../../shared/store/table/lifecycle.ts';
import { requestFor } from '../../kubernetes/signing-requests.ts';
import { keyOf } from '../../kubernetes/store.ts';
import { cluster, isForeign, isTearingDown, stateOf } from '../../world/actual-state.ts';
import type { Process } from '../../world/lambda/process.ts';
import { servingRequestFor } from '../../world/serving-certificates.ts';
import type { World } from '../../world/world.ts';
import { mayAbandonJoin, whyNotAbandon } from './hooks.ts';
import { checkReplacements, isEmptied } from './replacements.ts';
import { rollbackOf } from './rollouts.ts';

export function checkDeletions(world: World): void {
  checkReplacements(world);
  const cameBack = watchSecrets(world);
  const wasDrained = watchDrains(world);
  world.wire.onWrite(({ name, args, process }) => {
    if (name === 'kubernetes.deleteNode' || name === 'kubernetes.patchNode') checkNode(world, name, args[0] as Node);
    if (name === 'kubernetes.decide' && args[1] === 'Approved') checkApproval(world, args[0] as SigningRequest);
    if (name === 'kubernetes.deleteSecret' && !cameBack(args[0] as ObjectName))
      checkToken(world, args[0] as ObjectName);
    if (name === 'autoscaling.TerminateInstanceInAutoScalingGroup') {
      const id = (args[0] as { InstanceId: string }).InstanceId;
      if (!wasDrained(id, process)) checkWorker(world, id);
    }
  });
}

function checkNode(world: World, call: string, node: Node): void {
  const { name, uid } = node;
  if (cluster(world)?.store.nodes.get(name)?.uid !== uid) return;
  if (isForeign(world, node)) world.violate(`the foreign Node ${name} was touched`);
  else if (call === 'kubernetes.deleteNode' && world.hosts.all.get(name)?.machine.isKubeletRunning()) {
    world.violate(`the Node ${name} was deleted while its kubelet ran`);
  }
}

function checkApproval(world: World, { requester, pem }: SigningRequest): void {
  if (requester.startsWith('system:node:')) {
    const host = world.hosts.all.get(requester.slice('system:node:'.length));
    if (!host || pem !== servingRequestFor(host)) world.violate(`${requester} got a certificate for another's names`);
    return;
  }
  const token = cluster(world)?.store.secrets.get(`kube-system/bootstrap-token-${requester.split(':')[2]}`);
  const owner = token?.labels['muster/token-for'];
  if (owner && pem !== requestFor(owner)) world.violate(`the token of ${owner} got another node's certificate`);
}

/** Returns whether a Secret was written to a cluster that a restore has replaced, after which its join starts again. */
function watchSecrets(world: World): (name: ObjectName) => boolean {
  const writtenTo = new Map<string, unknown>();
  world.wire.onWrite(({ name, args }) => {
    if (name === 'kubernetes.writeSecret') writtenTo.set(keyOf(args[0] as ObjectName), cluster(world));
  });
  return (name) => (writtenTo.get(keyOf(name)) ?? cluster(world)) !== cluster(world);
}

function checkToken(world: World, name: ObjectName): void {
  const host = world.hosts.all.get(cluster(world)?.store.secrets.get(keyOf(name))?.labels['muster/token-for'] ?? '');
  if (!host || host.machine.runs.some(({ script, result }) => script === 'join' && result)) return;
  const isStaying = stateOf(world, host.id)?.startsWith('Terminating') === false;
  if (isStaying && !mayAbandonJoin(world, host)) world.violate(`a token of ${host.id} was deleted before it was used`);
}

/** Returns whether a worker was drained when that invocation last read it. A pod can land on it at any time after. */
function watchDrains(world: World): (id: string, process: Process) => boolean {
  const { clock, wire } = world;
  const lookedAt = new WeakMap<Process, number>();
  const drainedAt = new Map<string, number>();
  wire.intercept(({ name, args: [partition], process }) => {
    if (name === 'table.list' && partition === 'leave#worker') lookedAt.set(process, clock.now());
    return undefined;
  });
  wire.onWrite(({ name, process }) => {
    if (name !== 'table.write' || process.lane !== 'leave') return;
    for (const { instanceId, isEmptied: isReported } of world.storage.records<LeaveRecord>('leave#worker'))
      if (isReported && isEmptied(world, instanceId)) drainedAt.set(instanceId, clock.now());
  });
  return (id, process) => (drainedAt.get(id) ?? 0) >= (lookedAt.get(process) ?? Number.POSITIVE_INFINITY);
}

function checkWorker(world: World, id: string): void {
  const host = world.hosts.all.get(id);
  if (!host?.isOn || host.group === 'control-plane') return;
  if (stateOf(world, id)?.startsWith('Terminating') || isTearingDown(world) || isEmptied(world, id)) return;
  if (rollbackOf(world, id)) return;
  if (whyNotAbandon(world, host)) world.violate(`${id} was terminated, though it is healthy and needed`);
}
