/** One attempt, from a bare machine to a Node that may take pods. */

import type { Invocation } from '../../clients/aws/run-command.ts';
import type { Node } from '../../clients/kubernetes/types.ts';
import { act, type Plan, type Step, waitFor, waitForSource } from '../../controller/plan.ts';
import { SECOND } from '../../core/clock.ts';
import { isUnknown } from '../../core/observed.ts';
import { isBehindDefaultEtcd } from '../../spec/revisions/revision.ts';
import { type GroupSpec, groupNamed } from '../../spec/spec.ts';
import { targetVersions, workerVersion } from '../../spec/versions/versions.ts';
import { type Attempt, type JoinRecord, noted } from '../../store/table/lifecycle.ts';
import { lastWordsIn, recipientIn } from '../commands/output.ts';
import { isNodeOf } from '../state/cluster-state.ts';
import { missingMarks } from '../state/labels-and-taints.ts';
import { record as save } from '../state/plan.ts';
import type { JoinAction, Joiner } from './actions.ts';
import type { JoinRules } from './rules.ts';
import type { Arrival, JoinWorld } from './world.ts';

export const MOST_ATTEMPTS = 3;

/** A script's last line, when it blames a command or a mirror of the settings, or an admission rule. */
const USERS_CAUSE = /^commands\.|checksum$|^admission refused/;

export interface Attempting<A> {
  readonly world: JoinWorld;
  readonly rules: JoinRules<A>;
  readonly arrival: Arrival;
  readonly joiner: Joiner;
}

/** Undefined once nothing is left but to complete the hook. */
export function planAttempt<A>(attempting: Attempting<A>): Step<A | JoinAction> {
  return (
    refuseForeignNode(attempting) ??
    prepare(attempting) ??
    runKubeadm(attempting) ??
    attempting.rules.afterKubeadm?.(attempting.joiner) ??
    awaitNode(attempting)
  );
}

export function fail(record: JoinRecord, now: number, failure: string): Plan<JoinAction> {
  return save(noted({ ...record, failure }, now, `giving up: ${failure}`));
}

function refuseForeignNode<A>({ world, arrival: { node }, joiner }: Attempting<A>): Step<JoinAction> {
  if (node === undefined || isUnknown(node) || isNodeOf(node, joiner.instance)) return undefined;
  const owner = node.providerId ? `belongs to ${node.providerId}` : 'has no providerID';
  return fail(joiner.record, world.now, `a Node named ${node.name} already exists and ${owner}`);
}

function prepare<A>(attempting: Attempting<A>): Step<JoinAction> {
  const { world, arrival, joiner } = attempting;
  const { attempt } = joiner.record;
  if (attempt.recipient) return undefined;
  if (attempt.commandId) {
    return awaitScript(attempting, 'prepare', (output) => {
      const recipient = recipientIn(output);
      return recipient ? { number: attempt.number, recipient } : undefined;
    });
  }
  if (isUnknown(arrival.isAgentOnline)) return waitForSource(arrival.id, arrival.isAgentOnline);
  if (!arrival.isAgentOnline) return waitFor(arrival.id, 'agent-offline', 'its SSM agent has not registered');
  const { spec, init } = world;
  const { kubernetesVersion, etcdVersion = spec.etcdVersion } = joiner.record.versions ?? init ?? spec;
  const version = joiner.instance.role === 'worker' ? workerVersion(spec, init) : kubernetesVersion;
  return act({
    kind: 'send-prepare',
    subject: arrival.id,
    joiner,
    versions: { kubernetesVersion: version, etcdVersion },
  });
}

function runKubeadm<A>(attempting: Attempting<A>): Step<A | JoinAction> {
  const { world, arrival, joiner, rules } = attempting;
  const { attempt, isInit } = joiner.record;
  if (attempt.hasRunKubeadm) return undefined;
  if (attempt.commandId) {
    const done = { ...attempt, commandId: undefined, hasRunKubeadm: true };
    const founding = world.init?.recovery ? 'restore' : 'kubeadm init';
    return awaitScript(attempting, isInit ? founding : 'kubeadm join', () => done);
  }
  // Without a token id nothing has been sent, so a Node can only be an earlier attempt's, whose kubelet is wiped.
  if (!isInit && !attempt.tokenId) {
    if (isUnknown(arrival.node)) return waitForSource(arrival.id, arrival.node);
    if (arrival.node) return act({ kind: 'delete-earlier-node', subject: arrival.id, node: arrival.node });
    // Its certificate request could not be approved.
    if (isUnknown(world.tokens)) return waitForSource(arrival.id, world.tokens);
  }
  return rules.sendKubeadm(joiner);
}

function awaitScript<A>(
  attempting: Attempting<A>,
  script: string,
  advance: (output: string) => Attempt | undefined,
): Plan<JoinAction> {
  const { world, arrival, joiner } = attempting;
  const { invocation } = arrival;
  if (isUnknown(invocation)) return waitForSource(arrival.id, invocation);
  if (invocation === undefined || invocation.status === 'running') {
    return waitFor(arrival.id, 'script-running', `${script} is running`);
  }
  const attempt = invocation.status === 'succeeded' ? advance(invocation.output) : undefined;
  if (!attempt) return retryOrFail(attempting, script, invocation);
  const output = attempt.hasRunKubeadm ? invocation.output : joiner.record.output;
  return save(noted({ ...joiner.record, attempt, output }, world.now, `${script} succeeded`));
}

function retryOrFail<A>(
  { world, rules, arrival, joiner }: Attempting<A>,
  script: string,
  result: Invocation,
): Plan<JoinAction> {
  const { attempt } = joiner.record;
  const record = { ...joiner.record, output: result.output || joiner.record.output };
  const failure = `${script} failed${result.detail === 'Failed' ? '' : ` (${result.detail})`}`;
  const mayWipe = rules.mayWipe || !attempt.recipient;
  // A script is told its deadline in whole seconds, and so may stop up to one sooner.
  const hasTime = world.now < joiner.deadline - SECOND;
  // An earlier copy of the command may have got through, and the script would then answer with its result.
  if (!mayWipe && hasTime && !isScriptsOwn(result)) {
    const unsent = { ...record, attempt: { ...attempt, commandId: undefined } };
    return save(noted(unsent, world.now, `${failure}; sending it again`));
  }
  if (!mayWipe || !hasTime || attempt.number - (record.firstAttempt ?? 1) + 1 >= MOST_ATTEMPTS) {
    const cause = USERS_CAUSE.exec(lastWordsIn(result.output) ?? '')?.input ?? arrival.failedAction;
    return fail(record, world.now, `${failure} on attempt ${attempt.number}${cause ? `: ${cause}` : ''}`);
  }
  return save(noted({ ...record, attempt: { number: attempt.number + 1 } }, world.now, `${failure}; trying again`));
}

/** Whether the script itself has answered, rather than Run Command on its behalf. */
export function isScriptsOwn({ status, detail }: Invocation): boolean {
  return status === 'succeeded' || detail === 'Failed';
}

function awaitNode<A>({ world, rules, arrival: { id, node }, joiner }: Attempting<A>): Step<A | JoinAction> {
  if (isUnknown(node)) return waitForSource(id, node);
  if (node) return labelNode(world, joiner, node) ?? rules.awaitReady?.(joiner, node);
  // A kubelet registers only once. One that cannot be abandoned enters service, where it is replaced for having no Node.
  const entersWithout = world.now >= joiner.deadline && rules.mayAbandon?.(joiner.record) === false;
  return entersWithout ? undefined : waitFor(id, 'node-not-ready', 'its Node has not registered');
}

/** The kubelet has set all the labels that it may. */
function labelNode(world: JoinWorld, { instance, record }: Joiner, node: Node): Step<JoinAction> {
  const group = groupNamed(world.spec, instance.group);
  const patch = group && missingMarks(group, node, joinedWith(world, group, record));
  return patch && act({ kind: 'label-node', subject: instance.id, node, patch });
}

/** A deploy in mid-join leaves a node with some of both settings, which matches neither hash. */
function joinedWith({ spec, init }: JoinWorld, { nodeHash, role }: GroupSpec, record: JoinRecord): string {
  const [own, target] = [record.versions ?? init ?? spec, targetVersions(spec, init)];
  // A Node shows its version of Kubernetes, but not of etcd.
  const { etcdVersion = spec.etcdVersion } = own;
  const hasOtherEtcd = etcdVersion !== target.etcdVersion && !isBehindDefaultEtcd(spec, etcdVersion);
  const isBehindUnseen = own.kubernetesVersion === target.kubernetesVersion && hasOtherEtcd;
  return record.nodeHash !== nodeHash || (role === 'control-plane' && isBehindUnseen) ? 'mixed' : nodeHash;
}
