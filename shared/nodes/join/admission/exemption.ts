/**
 * An admission webhook or policy can refuse the requests that make a node, and a webhook's backend can need that node
 * before it answers again. So while such a join lasts, each of them has a match condition that exempts those requests.
 */
import type { AdmissionConfiguration } from '../../../clients/kubernetes/admission-types.ts';
import { isRefusal, type Kubernetes, type Node } from '../../../clients/kubernetes/types.ts';
import type { Pass } from '../../../controller/lane.ts';
import { act, CLUSTER, type Step, waitForSource } from '../../../controller/plan.ts';
import { MINUTE, SECOND } from '../../../core/clock.ts';
import type { Role } from '../../../core/names.ts';
import { isUnknown, knownOrNone, type Observed, observe } from '../../../core/observed.ts';
import {
  type Configured,
  type ExemptionRecord,
  epochOf,
  exemptions,
  isRestoring,
  isServing,
} from '../../../store/table/cluster.ts';
import type { JoinRecord } from '../../../store/table/lifecycle.ts';
import { awaitsUserNetwork, type ClusterState, indexBy, isNodeOf } from '../../state/cluster-state.ts';
import { exemptingExpression } from './match-condition.ts';

/** Until a join has stalled this long, webhooks still apply to a worker, and to any node's pods. */
const STALLED_AFTER = { join: MINUTE, pods: 30 * SECOND };
/** The API server evaluates the expression for every request that a rule matches. */
const MAX_NODES = 100;
/** The node controller removes these, and Cilium's operator the last. */
const TAINTS_UNTIL_READY = [
  'node.kubernetes.io/not-ready',
  'node.kubernetes.io/network-unavailable',
  'node.cilium.io/agent-not-ready',
];

export interface Exemption {
  readonly role: Role;
  readonly recorded?: ExemptionRecord;
  readonly instanceIds: readonly string[];
  readonly nodes: Observed<readonly Node[]>;
  readonly configurations: Observed<readonly AdmissionConfiguration[]>;
  /** Read only while one of the Nodes is late in turning Ready. */
  readonly podFailures: Observed<readonly string[]>;
}

export interface ExemptJoins {
  readonly kind: 'exempt-joins';
  readonly subject: string;
  readonly role: Role;
  readonly record: ExemptionRecord;
  readonly changed: readonly AdmissionConfiguration[];
}

interface Sources extends Pick<Exemption, 'role' | 'recorded' | 'nodes'> {
  readonly cluster: ClusterState;
  readonly kubernetes: Kubernetes;
  readonly joins: readonly JoinRecord[];
  readonly configured: readonly Configured[];
}

/** Returns undefined, without any call, when no condition is needed and none can be left over. */
export async function observeExemption(sources: Sources): Promise<Exemption | undefined> {
  const { role, recorded, nodes, cluster, kubernetes } = sources;
  const hasApi =
    isServing(cluster.init) || (role === 'control-plane' && cluster.init?.recovery?.firstNode !== undefined);
  const instanceIds = instancesToExempt(sources);
  const isClear = recorded?.epoch === epochOf(cluster.init) && recorded.instanceIds.length === 0;
  if (!hasApi || (isClear && instanceIds.length === 0)) return undefined;
  const late = stalledNodes(cluster, nodes, instanceIds).find(({ isReady }) => !isReady);
  const [configurations, podFailures] = await Promise.all([
    observe('The Kubernetes API', () => kubernetes.admissionConfigurations()),
    late ? observe('The Kubernetes API', () => kubernetes.daemonSetFailures('kube-system', late.createdAt)) : [],
  ]);
  return { role, recorded, instanceIds, nodes, configurations, podFailures };
}

function stalledNodes({ now }: ClusterState, nodes: Observed<readonly Node[]>, ids: readonly string[]): Node[] {
  const isStalled = ({ createdAt }: Node): boolean => now >= createdAt + STALLED_AFTER.pods;
  return knownOrNone(nodes).filter((node) => ids.includes(node.name) && isStalled(node));
}

function instancesToExempt({ cluster: { now, spec }, recorded, joins, nodes, configured }: Sources): string[] {
  const nodeNamed = indexBy(nodes, ({ name }) => name);
  // A control-plane join can end before the Node has a network, which its API server needs to reach webhooks.
  const unfinished = (recorded?.instanceIds ?? []).filter((id) => {
    const node = nodeNamed(id);
    if (joins.some(({ instanceId }) => instanceId === id) || isUnknown(node)) return true;
    // A foreign Node, or one that a finalizer keeps, may never turn Ready.
    return !!node && isStarting(node) && isNodeOf(node, { id }) && !node.isDeleting;
  });
  const isConfiguring = configured.some(({ hash }) => hash === undefined);
  // In that case a join ends without a network, so it does not stall even if the network's pods are refused.
  const isReadyWaived = !isUnknown(nodes) && awaitsUserNetwork(spec, nodes);
  const begun = joins
    .filter((record) => (isReadyWaived && record.deadline !== undefined) || needsExemption(record, now, isConfiguring))
    .map((each) => each.instanceId);
  return [...new Set([...unfinished, ...begun])].slice(0, MAX_NODES);
}

/** Its taints go a moment after it turns Ready. If a webhook refused that, its backend could never run there. */
function isStarting({ isReady, taints }: Node): boolean {
  return !isReady || taints.some(({ key }) => TAINTS_UNTIL_READY.includes(key));
}

function needsExemption(record: JoinRecord, now: number, isConfiguring: boolean): boolean {
  const { role, deadline, attempt, firstAttempt = 1, timeline } = record;
  const isStalled = now >= (timeline.at(-1)?.at ?? now) + STALLED_AFTER.join;
  if (deadline === undefined) return isConfiguring && isStalled;
  // A control-plane kubelet uses its local API server, which cannot reach a Service until the Node has a network.
  return role === 'control-plane' || attempt.number > firstAttempt || (attempt.recipient !== undefined && isStalled);
}

export function planExemption(world: ClusterState, exemption: Exemption | undefined): Step<ExemptJoins> {
  if (!exemption) return undefined;
  const { role, recorded, nodes, configurations } = exemption;
  if (isUnknown(configurations)) {
    const mayBeStarting = isRestoring(world.init) && !isRefusal(configurations.unknown);
    return mayBeStarting ? undefined : waitForSource(CLUSTER, configurations);
  }

  const instanceIds = configurations.length > 0 ? exemption.instanceIds : [];
  const withoutPods = stalledNodes(world, nodes, instanceIds).map(({ name }) => name);
  const name = `muster/joining-${role}`;
  const expression = instanceIds.length > 0 ? exemptingExpression(world.spec, instanceIds, withoutPods) : undefined;
  const changed = configurations.flatMap((each) => withCondition(each, name, expression) ?? []);

  const record = { instanceIds, epoch: epochOf(world.init) };
  const isRecorded = recorded?.epoch === record.epoch && recorded.instanceIds.join() === instanceIds.join();
  if (isRecorded && changed.length === 0) return undefined;
  return act({ kind: 'exempt-joins', subject: `${role} admission`, role, record, changed });
}

/** Undefined when nothing has to change. Without an expression, the condition is removed. */
function withCondition(
  configuration: AdmissionConfiguration,
  name: string,
  expression: string | undefined,
): AdmissionConfiguration | undefined {
  const lists = configuration.matchConditions;
  if (lists.every((list) => list.find((each) => each.name === name)?.expression === expression)) return undefined;
  const own = expression ? [{ name, expression }] : [];
  const matchConditions = lists.map((list) => [...list.filter((each) => each.name !== name), ...own]);
  return { ...configuration, matchConditions };
}

/** The kubelet's message, and whatever refuses the network's pods, such as a quota. */
export function whyNotReady(node: Node, exemption: Exemption | undefined): string {
  const failure = knownOrNone(exemption?.podFailures ?? []).slice(0, 1);
  return [`its Node is not Ready: ${node.condition}`, ...failure].join('; ');
}

export async function exemptJoins({ save }: Pass, kubernetes: Kubernetes, action: ExemptJoins): Promise<void> {
  const { role, record, changed } = action;
  const isOver = record.instanceIds.length === 0;
  if (!isOver) await save(exemptions.put(role, record));
  await Promise.all(changed.map((configuration) => kubernetes.setMatchConditions(configuration)));
  if (isOver) await save(exemptions.put(role, record));
}
