import type { Budget, OnChange, Watch, Watchable } from '../../../shared/clients/kubernetes/types.ts';
import { WATCH_TIMEOUT } from '../../../shared/clients/kubernetes/watch.ts';
import type { Cancel } from '../../../shared/core/clock.ts';
import { statusOf } from './eviction.ts';
import { keyOf, type Store } from './store.ts';

/** The worst that a real one does: once its API server is out of reach it goes silent, and only later counts as broken. */
export function watchStore(reach: () => Store, resource: Watchable, onChange: OnChange<never>): Watch {
  const store = reach();
  let breaksAt = Number.POSITIVE_INFINITY;

  function isConnected(): boolean {
    if (breaksAt === Number.POSITIVE_INFINITY && !isReached()) breaksAt = store.clock.now() + WATCH_TIMEOUT;
    return breaksAt === Number.POSITIVE_INFINITY;
  }

  function isReached(): boolean {
    try {
      return reach() === store;
    } catch {
      return false;
    }
  }

  const send = (object, isDeleted = false) => isConnected() && onChange(object as never, isDeleted);
  const stop =
    resource === 'budgets'
      ? followBudgets(store, send)
      : store.listen((change, _node, object, isDeleted) => change === resource && send(object, isDeleted));
  return {
    isOpen: () => isConnected() || store.clock.now() < breaksAt,
    close() {
      breaksAt = 0;
      stop();
    },
  };
}

/** Like the disruption controller, it reports a budget only when its status has changed. */
function followBudgets(store: Store, send: OnChange<Budget>): Cancel {
  const current = () => new Map(store.budgets.list().map((budget) => [keyOf(budget), statusOf(store, budget)]));
  let known = current();
  let isDue = false;

  function compare(): void {
    const before = known;
    [known, isDue] = [current(), false];
    for (const [key, budget] of before) if (!known.has(key)) send(budget, true);
    for (const [key, budget] of known)
      if (JSON.stringify(budget) !== JSON.stringify(before.get(key))) send(budget, false);
  }

  return store.listen((change) => {
    if (isDue || (change !== 'budgets' && (change !== 'pods' || known.size === 0))) return;
    isDue = true;
    store.clock.after(0, compare);
  });
}
