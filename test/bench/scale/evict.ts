/** The least that moves the tenants' pods off some nodes: cordon them, and evict as soon as a budget allows it. */
import { EventEmitter, once } from 'node:events';
import { TOO_MANY_REQUESTS } from './api.ts';
import { tenantOf } from './tenants.ts';

export async function emptyNodes(lab, pods, nodes) {
  const isAllowed = new Map();
  const budgets = new EventEmitter().setMaxListeners(0);
  const stop = lab.api.watchRows('/apis/policy/v1/poddisruptionbudgets', '', (_, row) => {
    isAllowed.set(row.Name, row['Allowed Disruptions'] > 0);
    budgets.emit(row.Name);
  });

  async function evict(name) {
    const tenant = tenantOf(name);
    const eviction = { apiVersion: 'policy/v1', kind: 'Eviction', metadata: { name } };
    const path = `/api/v1/namespaces/${tenant}/pods/${name}/eviction`;
    do {
      while (!isAllowed.get(tenant)) await once(budgets, tenant);
      // The eviction uses the allowance up. A refusal means that the watch has yet to show a change.
      isAllowed.set(tenant, false);
    } while ((await lab.api.write('POST', path, eviction, [TOO_MANY_REQUESTS])) === TOO_MANY_REQUESTS);
  }

  async function evictInTurn(names) {
    for (const name of names) await evict(name);
  }

  await lab.setCordon(nodes, true);
  const [leaving, deleted] = [pods.on(nodes), pods.deleted()];
  await Promise.all(Object.values(Object.groupBy(leaving, tenantOf)).map(evictInTurn));
  await lab.until('the pods are gone', () => pods.deleted() >= deleted + leaving.length);
  stop();
}
