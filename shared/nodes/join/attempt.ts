/** One attempt, from a bare machine to a Node that may take pods. */

import type { Invocation } from '../../clients/aws/run-command.ts';
import type { Node } from '../../clients/kubernetes/types.ts';
import { act, type Plan, type Step, waitFor, waitForSource } from '../../controller/plan.ts';
import { SECOND } from '../../core/clock.ts';
import { isUnknown } from '../../core/observed.ts';
import { isBehindDefaultEtcd } from '../../spec/revisions/revision.ts';
import { type GroupSpec, groupNamed } from '../../spec/spec.ts';
import { targetVersions, workerVersion } from '../../spec/versions/versions.ts';
import { type Attempt, type JoinRecord, withTimeline } from '../../store/table/lifecycle.ts';
import { lastLineOf, recipientIn } from '../commands/output.ts';
import { isNodeOf } from '../state/cluster-state.ts';
import { labelsAndTaintsPatch } from '../state/labels-and-taints.ts';
import { saveRecord } from '../state/plan.ts';
import type { JoinAction, Joiner } from './actions.ts';
import type { JoinRules } from './rules.ts';
import type { Join, JoinWorld } from './world.ts';

export const MAX_ATTEMPTS = 3;

/** A script's last line, when it blames a command or a mirror of the settings, or an admission rule. */
const USERS_CAUSE = /^commands\.|checksum$|^admission refused/;

export interface AttemptContext<A> {
  readonly world: JoinWorld;
  readonly rules: JoinRules<A>;
  readonly join: Join;
  readonly joiner: Joiner;
}

/** Undefined once nothing is left but to complete the hook. */
export function planAttempt<A>(attempting: AttemptContext<A>): Step<A | JoinAction> {
  return (
    refuseForeignNode(attempting) ??
    prepare(attempting) ??
    runKubeadm(attempting) ??
    attempting.rules.afterKubeadm?.(attempting.joiner) ??
    awaitNode(attempting)
  );
}

export function failJoin(record: JoinRecord, now: number, failure: string): Plan<JoinAction> {
  return saveRecord(withTimeline({ ...record, failure }, now, `giving up: ${failure}`));
}

function refuseForeignNode<A>({ world, join: { node }, joiner }: AttemptContext<A>): Step<JoinAction> {
  if (node === undefined || isUnknown(node) || isNodeOf(node, joiner.instance)) return undefined;
  const owner = node.providerId ? `belongs to ${node.providerId}` : 'has no providerID';
  return failJoin(joiner.record, world.now, `a Node named ${node.name} already exists and ${owner}`);
}

function prepare<A>(attempting: AttemptContext<A>): Step<JoinAction> {
  const { world, join, joiner } = attempting;
  const { attempt } = joiner.record;
  if (attempt.recipient) return undefined;
  if (attempt.commandId) {
    return awaitScript(attempting, 'prepare', (output) => {
      const recipient = recipientIn(output);
      return recipient ? { number: attempt.number, recipient } : undefined;
    });
  }
  if (isUnknown(join.isAgentOnline)) return waitForSource(join.id, join.isAgentOnline);
  if (!join.isAgentOnline) return waitFor(join.id, 'agent-offline', 'its SSM agent has not registered');
  const { spec, init } = world;
  const { kubernetesVersion, etcdVersion = spec.etcdVersion } = joiner.record.versions ?? init ?? spec;
  const version = joiner.instance.role === 'worker' ? workerVersion(spec, init) : kubernetesVersion;
  return act({
    kind: 'send-prepare',
    subject: join.id,
    joiner,
    versions: { kubernetesVersion: version, etcdVersion },
  });
}

function runKubeadm<A>(attempting: AttemptContext<A>): Step<A | JoinAction> {
  const { world, join, joiner, rules } = attempting;
  const { attempt, isInit } = joiner.record;
  if (attempt.hasRunKubeadm) return undefined;
  if (attempt.commandId) {
    const done = { ...attempt, commandId: undefined, hasRunKubeadm: true };
    const founding = world.init?.recovery ? 'restore' : 'kubeadm init';
    return awaitScript(attempting, isInit ? founding : 'kubeadm join', () => done);
  }
  // Without a token id nothing has been sent, so a Node can only be an earlier attempt's, whose kubelet is wiped.
  if (!isInit && !attempt.tokenId) {
    if (isUnknown(join.node)) return waitForSource(join.id, join.node);
    if (join.node) return act({ kind: 'delete-earlier-node', subject: join.id, node: join.node });
    // Its certificate request could not be approved.
    if (isUnknown(world.tokens)) return waitForSource(join.id, world.tokens);
  }
  return rules.sendKubeadm(joiner);
}

function awaitScript<A>(
  attempting: AttemptContext<A>,
  script: string,
  advance: (output: string) => Attempt | undefined,
): Plan<JoinAction> {
  const { world, join, joiner } = attempting;
  const { invocation } = join;
  if (isUnknown(invocation)) return waitForSource(join.id, invocation);
  if (invocation === undefined || invocation.status === 'running') {
    return waitFor(join.id, 'script-running', `${script} is running`);
  }
  const attempt = invocation.status === 'succeeded' ? advance(invocation.output) : undefined;
  if (!attempt) return retryOrFail(attempting, script, invocation);
  const output = attempt.hasRunKubeadm ? invocation.output : joiner.record.output;
  return saveRecord(withTimeline({ ...joiner.record, attempt, output }, world.now, `${script} succeeded`));
}

function retryOrFail<A>(
  { world, rules, join, joiner }: AttemptContext<A>,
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
  if (!mayWipe && hasTime && !isScriptResult(result)) {
    const unsent = { ...record, attempt: { ...attempt, commandId: undefined } };
    return saveRecord(withTimeline(unsent, world.now, `${failure}; sending it again`));
  }
  if (!mayWipe || !hasTime || attempt.number - (record.firstAttempt ?? 1) + 1 >= MAX_ATTEMPTS) {
    const cause = USERS_CAUSE.exec(lastLineOf(result.output) ?? '')?.input ?? join.failedAction;
    return failJoin(record, world.now, `${failure} on attempt ${attempt.number}${cause ? `: ${cause}` : ''}`);
  }
  return saveRecord(
    withTimeline({ ...record, attempt: { number: attempt.number + 1 } }, world.now, `${failure}; trying again`),
  );
}

/** Whether the script itself has answered, rather than Run Command on its behalf. */
export function isScriptResult({ status, detail }: Invocation): boolean {
  return status === 'succeeded' || detail === 'Failed';
}

function awaitNode<A>({ world, rules, join: { id, node }, joiner }: AttemptContext<A>): Step<A | JoinAction> {
  if (isUnknown(node)) return waitForSource(id, node);
  if (node) return labelNode(world, joiner, node) ?? rules.awaitReady?.(joiner, node);
  // A kubelet registers only once. One that cannot be abandoned enters service, where it is replaced for having no Node.
  const entersWithout = world.now >= joiner.deadline && rules.mayAbandon?.(joiner.record) === false;
  return entersWithout ? undefined : waitFor(id, 'node-not-ready', 'its Node has not registered');
}

/** The kubelet has set all the labels that it may. */
function labelNode(world: JoinWorld, { instance, record }: Joiner, node: Node): Step<JoinAction> {
  const group = groupNamed(world.spec, instance.group);
  const patch = group && labelsAndTaintsPatch(group, node, joinedWith(world, group, record));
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
