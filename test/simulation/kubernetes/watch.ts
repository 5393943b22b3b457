import type { Budget, OnChange, Watch, Watchable } from '../../../shared/clients/kubernetes/types.ts';
import { WATCH_TIMEOUT } from '../../../shared/clients/kubernetes/watch.ts';
import type { Cancel } from '../../../shared/core/clock.ts';
import { statusOf } from './eviction.ts';
import { appOf, keyOf, type Store, type StoredBudget } from './store.ts';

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
  const known = new Map(store.budgets.list().map((budget) => [keyOf(budget), statusOf(store, budget)]));
  const touched = new Set<string>();

  function compare(): void {
    const keys = [...touched];
    touched.clear();
    for (const key of keys) {
      const [before, stored] = [known.get(key), store.budgets.get(key)];
      const budget = stored && statusOf(store, stored);
      if (budget) known.set(key, budget);
      else known.delete(key);
      if (JSON.stringify(budget) !== JSON.stringify(before)) send((budget ?? before) as Budget, !budget);
    }
  }

  function touch(budget: StoredBudget): void {
    if (touched.size === 0) store.clock.after(0, compare);
    touched.add(keyOf(budget));
  }

  return store.listen((change, _node, object, _isDeleted, before) => {
    if (change === 'budgets' && object) touch(object as StoredBudget);
    if (change === 'pods')
      for (const pod of [object, before ?? object]) store.budgets.around(appOf(pod)).forEach(touch);
  });
}
