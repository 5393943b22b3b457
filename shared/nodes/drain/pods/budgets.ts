/** Predicts the API server's response to an eviction, so that few are refused. The API server still decides. */

import type { Budget, Pod, Requirement } from '../../../clients/kubernetes/types.ts';
import { fullName } from '../../../core/names.ts';
import { knownOrNone } from '../../../core/observed.ts';
import { oncePer } from '../../../core/once.ts';
import type { Eviction } from '../actions.ts';
import { NEVER } from '../deadlines.ts';
import { EXPECTED, LAST_TRY, nextTry, UNEXPECTED } from '../retries.ts';
import type { TerminationWorld } from '../world.ts';
import type { Hold } from './pods.ts';

/** The disruptions that each budget still allows in this pass, shared by all nodes. */
export type Allowances = Map<Budget, number>;

/** Both can be set: the eviction of a blocked pod is still tried now and then. */
export interface EvictionDecision {
  readonly hold?: Hold;
  readonly eviction?: Eviction;
}

export function covers({ namespace, selector }: Budget, pod: Pod): boolean {
  return namespace === pod.namespace && selector?.every((requirement) => meets(pod, requirement)) === true;
}

/** By namespace and one label that it requires, or a large drain would compare every pod with every budget. */
const indexOf = oncePer((budgets: readonly Budget[]) =>
  Map.groupBy(budgets, ({ namespace, selector }) => {
    const label = selector?.find(({ operator, values }) => operator === 'In' && values.length === 1);
    return label ? `${namespace} ${label.key}=${label.values[0]}` : namespace;
  }),
);

export function budgetsCovering(budgets: readonly Budget[], pod: Pod): Budget[] {
  const keys = [pod.namespace, ...Object.entries(pod.labels).map(([key, value]) => `${pod.namespace} ${key}=${value}`)];
  return keys.flatMap((key) => indexOf(budgets).get(key) ?? []).filter((each) => covers(each, pod));
}

function meets({ labels }: Pod, { key, operator, values }: Requirement): boolean {
  const value = Object.hasOwn(labels, key) ? labels[key] : undefined;
  if (operator === 'Exists') return value !== undefined;
  if (operator === 'DoesNotExist') return value === undefined;
  const isAmong = value !== undefined && values.includes(value);
  return operator === 'In' ? isAmong : !isAmong;
}

/** Takes one from the budget's allowance when it returns an eviction that the budget allows. */
export function checkBudgets(
  world: TerminationWorld,
  pod: Pod,
  allowances: Allowances,
  forceAt: number,
): EvictionDecision {
  const { now } = world;
  // Budgets that could not be read only cost a few refused requests.
  const covering = pod.phase === 'Pending' ? [] : budgetsCovering(knownOrNone(world.budgets), pod);
  const [budget] = covering;
  const charged = budget && needsAllowance(pod, budget) ? budget : undefined;
  const left = charged ? (allowances.get(charged) ?? charged.allowed) : 1;
  const blocker = describeOverlap(covering) ?? (charged && left <= 0 ? describeBudget(charged) : undefined);
  const last = world.refusals.get(pod.uid);
  const refusal = !blocker && last?.isByBudget && last.budgetVersion !== budget?.version ? undefined : last;

  // Wait for a budget that will allow it in time. Otherwise retry: the pod's operator may react to evictions.
  const willAllow = blocker && covering.length === 1 && charged && !charged.error && charged.desired < charged.expected;
  const lastTry = (refusal?.at ?? 0) < forceAt - LAST_TRY ? forceAt - LAST_TRY : NEVER;
  const retryAt = Math.min(willAllow ? NEVER : nextTry(refusal, blocker ? EXPECTED : UNEXPECTED), lastTry);
  const answer = refusal && !(blocker && refusal.isByBudget) && `a refused eviction (${refusal.message})`;
  const why = [blocker, answer].filter(Boolean).join(', and ');
  const hold = why ? ({ pod, reason: 'disruption-budget', why, retryAt } as const) : undefined;
  if (now < retryAt) return { hold };

  const spends = charged && !blocker;
  if (spends) allowances.set(charged, left - 1);
  const queue = spends && now < forceAt ? fullName(charged) : undefined;
  const refused = last?.count ?? 0;
  return { hold, eviction: { pod, budgetVersion: budget?.version, queue, refused, isRoutine: hold !== undefined } };
}

function needsAllowance({ isReady }: Pod, { releasesUnready, healthy, desired }: Budget): boolean {
  return isReady || !(releasesUnready || (desired > 0 && healthy >= desired));
}

function describeOverlap(budgets: readonly Budget[]): string | undefined {
  return budgets.length > 1 ? `overlapping budgets ${budgets.map(fullName).join(' and ')}` : undefined;
}

function describeBudget(budget: Budget): string {
  const { allowed, healthy, expected, error } = budget;
  return `budget ${fullName(budget)} (${error ?? `${allowed} disruptions allowed, ${healthy} of ${expected} healthy`})`;
}
