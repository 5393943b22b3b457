/** Foresees the API server's answer to an eviction, so that few are asked for in vain. The server has the last word. */
import type { Budget, Pod, Requirement } from '../../../clients/kubernetes/types.ts';
import { knownOrNone } from '../../../core/observed.ts';
import type { Eviction } from '../actions.ts';
import { NEVER } from '../deadlines.ts';
import { EXPECTED, LAST_TRY, nextTry, UNEXPECTED } from '../retries.ts';
import type { TerminationWorld } from '../world.ts';
import { fullName, type Hold } from './pods.ts';

/** What each budget has left in this pass. All nodes share it. */
export type Allowances = Map<Budget, number>;

/** A pod that is held can be asked all the same. */
export interface EvictionDecision {
  readonly hold?: Hold;
  readonly eviction?: Eviction;
}

export function covers({ namespace, selector }: Budget, pod: Pod): boolean {
  return namespace === pod.namespace && selector?.every((requirement) => meets(pod, requirement)) === true;
}

function meets({ labels }: Pod, { key, operator, values }: Requirement): boolean {
  const value = Object.hasOwn(labels, key) ? labels[key] : undefined;
  if (operator === 'Exists') return value !== undefined;
  if (operator === 'DoesNotExist') return value === undefined;
  const isAmong = value !== undefined && values.includes(value);
  return operator === 'In' ? isAmong : !isAmong;
}

/** Spends from the pod's budget when it answers with an eviction that the budget allows. */
export function checkBudgets(
  world: TerminationWorld,
  pod: Pod,
  allowances: Allowances,
  lastCall: number,
): EvictionDecision {
  const { now } = world;
  // Budgets that could not be read only cost a few refused requests.
  const over = pod.phase === 'Pending' ? [] : knownOrNone(world.budgets).filter((each) => covers(each, pod));
  const [budget] = over;
  const charged = budget && needsConsent(pod, budget) ? budget : undefined;
  const left = charged ? (allowances.get(charged) ?? charged.allowed) : 1;
  const objection = describeOverlap(over) ?? (charged && left <= 0 ? describeBudget(charged) : undefined);
  const last = world.refusals.get(pod.uid);
  const refusal = !objection && last?.isByBudget && last.budgetVersion !== budget?.version ? undefined : last;

  // A budget that will open by itself is waited for. Where none will, the pod's operator may be waiting to be asked.
  const willOpen = objection && over.length === 1 && charged && !charged.error && charged.desired < charged.expected;
  const lastTry = (refusal?.at ?? 0) < lastCall - LAST_TRY ? lastCall - LAST_TRY : NEVER;
  const retryAt = Math.min(willOpen ? NEVER : nextTry(refusal, objection ? EXPECTED : UNEXPECTED), lastTry);
  const answer = refusal && !(objection && refusal.isByBudget) && `a refused eviction (${refusal.message})`;
  const why = [objection, answer].filter(Boolean).join(', and ');
  const hold = why ? ({ pod, reason: 'disruption-budget', why, retryAt } as const) : undefined;
  if (now < retryAt) return { hold };

  const spends = charged && !objection;
  if (spends) allowances.set(charged, left - 1);
  const queue = spends && now < lastCall ? fullName(charged) : undefined;
  const refused = last?.count ?? 0;
  return { hold, eviction: { pod, budgetVersion: budget?.version, queue, refused, isRoutine: hold !== undefined } };
}

function needsConsent({ isReady }: Pod, { releasesUnready, healthy, desired }: Budget): boolean {
  return isReady || !(releasesUnready || (desired > 0 && healthy >= desired));
}

function describeOverlap(budgets: readonly Budget[]): string | undefined {
  return budgets.length > 1 ? `overlapping budgets ${budgets.map(fullName).join(' and ')}` : undefined;
}

function describeBudget(budget: Budget): string {
  const { allowed, healthy, expected, error } = budget;
  return `budget ${fullName(budget)} (${error ?? `${allowed} disruptions allowed, ${healthy} of ${expected} healthy`})`;
}
