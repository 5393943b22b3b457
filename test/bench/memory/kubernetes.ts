/** A stand-in for an API server that holds more than a real one could here. Its pods are made as they are read. */
import { createServer } from 'node:https';
import { text } from 'node:stream/consumers';
import { SECOND } from '../../../shared/core/clock.ts';
import { PODS_A_NODE, servedPod } from '../objects.ts';

const PODS_A_BUDGET = 100;
const APPS_A_NAMESPACE = 10;
const NODES = '/api/v1/nodes';
const PODS = '/api/v1/pods';
const BUDGETS = '/apis/policy/v1/poddisruptionbudgets';
const LISTS =
  /\/(nodes|pods|poddisruptionbudgets|secrets|deployments|endpointslices|\w+(requests|configurations|policies|bindings))$/;

const namespaceOf = (app) => `team-${Math.floor(app / APPS_A_NAMESPACE)}`;
const sample = servedPod('@name@', 0, { namespace: '@namespace@', nodeName: '@node@', labels: { app: '@app@' } });
const POD = JSON.stringify({
  ...sample,
  metadata: { ...sample.metadata, uid: '@uid@', resourceVersion: '@version@' },
}).split(/@(name|namespace|node|app|uid|version)@/);

export class KubernetesStandIn {
  /** The numbers of the pods that have been listed. */
  podsRead = new Set();
  evictions = 0;
  #objects = new Map();
  #hosts = [];
  #firstPodOn = new Map();
  #evicted = new Set();
  #watches = new Set();
  /** A resource version is a count of these. */
  #events = [];

  serve({ certificate, key }) {
    return createServer({ cert: certificate, key }, async (request, response) => {
      const url = new URL(request.url, 'https://api');
      const body = await text(request).catch(() => '');
      response.setHeader('content-type', 'application/json');
      if (url.searchParams.has('watch')) return this.#watch(url, response);
      const answer = this.#answer(request.method, url, body && JSON.parse(body));
      response.statusCode = answer ? 200 : 404;
      response.end(answer || JSON.stringify({ kind: 'Status', reason: 'NotFound', code: 404 }));
    });
  }

  #put(path, object, type = this.#objects.has(path) ? 'MODIFIED' : 'ADDED') {
    const metadata = { uid: path, ...object.metadata, resourceVersion: String(this.#events.length + 1) };
    const json = JSON.stringify({ ...object, metadata });
    const [list, { labels }] = [path.slice(0, path.lastIndexOf('/')), metadata];
    const item = { list, labels, fields: { 'metadata.name': metadata.name }, json: () => json };
    this.#objects.set(path, item);
    this.#notify(list, type, item);
    return json;
  }

  addNode(node, { hasPods }) {
    const { name } = node.metadata;
    this.#put(`${NODES}/${name}`, node);
    if (!hasPods) return;
    this.#firstPodOn.set(name, this.#hosts.length * PODS_A_NODE);
    this.#hosts.push(name);
  }

  get podCount() {
    return this.#hosts.length * PODS_A_NODE;
  }

  /** One for each Deployment. Each lets one pod go at a time, and is at once whole again. */
  addBudgets() {
    for (let app = 0; app < this.podCount / PODS_A_BUDGET; app++) {
      const name = `app-${app}`;
      this.#put(`${BUDGETS}/${name}`, {
        metadata: { name, namespace: namespaceOf(app), generation: 1 },
        spec: { maxUnavailable: 1, selector: { matchLabels: { app: name } } },
        status: {
          observedGeneration: 1,
          disruptionsAllowed: 1,
          currentHealthy: 100,
          desiredHealthy: 99,
          expectedPods: 100,
        },
      });
    }
  }

  #answer(method, { pathname: path, searchParams: query }, body) {
    if (path === '/readyz') return 'ok';
    if (method === 'GET')
      return LISTS.test(path) ? this.#list(path, query) : (this.#objects.get(path)?.json() ?? discovery(path));
    const evicted = /\/pods\/bench-\w+-(\d+)(\/eviction)?$/.exec(path);
    if (evicted && method !== 'PATCH') return this.#evict(Number(evicted[1]));
    const before = this.#objects.get(path);
    if (method === 'DELETE') {
      if (!before) return undefined;
      const last = this.#put(path, JSON.parse(before.json()), 'DELETED');
      this.#objects.delete(path);
      return last;
    }
    if (path.includes('/events')) return JSON.stringify(body);
    return this.#put(
      method === 'POST' ? `${path}/${body.metadata.name}` : path,
      patched(before && JSON.parse(before.json()), body),
    );
  }

  #list(path, query) {
    const isPods = path.endsWith('/pods');
    const node = /spec\.nodeName==?([^,]+)/.exec(query.get('fieldSelector') ?? '')?.[1];
    const stored = isPods ? [] : [...this.#objects.values()].filter(({ list }) => list === path);
    const first = node ? (this.#firstPodOn.get(node) ?? this.podCount) : 0;
    const end = isPods ? Math.min(this.podCount, node ? first + PODS_A_NODE : this.podCount) : stored.length;
    const limit = Number(query.get('limit')) || end;
    const items = [];
    let at = Number(query.get('continue') || first);
    for (; at < end && items.length < limit; at++) {
      const item = isPods ? this.#pod(at) : stored[at];
      if ((isPods && this.#evicted.has(at)) || !isSelected(item, query)) continue;
      items.push(item.json());
      if (isPods) this.podsRead.add(at);
    }
    const metadata = { resourceVersion: String(this.#events.length), continue: at < end ? String(at) : undefined };
    return `{"metadata":${JSON.stringify(metadata)},"items":[${items}]}`;
  }

  #pod(number, version = 1) {
    const app = number % Math.ceil(this.podCount / PODS_A_BUDGET);
    const values = {
      version,
      namespace: namespaceOf(app),
      name: `bench-7d9c6b5f48-${number}`,
      node: this.#hosts[Math.floor(number / PODS_A_NODE)],
      app: `app-${app}`,
      uid: `00000000-0000-4000-8000-${String(number).padStart(12, '0')}`,
    };
    const fields = { 'spec.nodeName': values.node, 'metadata.name': values.name, 'status.phase': 'Running' };
    const json = () => POD.map((part, index) => (index % 2 ? values[part] : part)).join('');
    return { labels: { app: values.app }, fields, json };
  }

  #evict(number) {
    this.evictions++;
    this.#evicted.add(number);
    this.#notify(PODS, 'DELETED', this.#pod(number, this.#events.length + 1));
    return JSON.stringify({ kind: 'Status', status: 'Success' });
  }

  #watch({ pathname, searchParams: query }, response) {
    function send({ list, type, item }) {
      if (list === pathname && isSelected(item, query)) response.write(`{"type":"${type}","object":${item.json()}}\n`);
    }
    response.flushHeaders();
    this.#events.slice(Number(query.get('resourceVersion'))).forEach(send);
    this.#watches.add(send);
    const end = () => this.#watches.delete(send) && response.end();
    response.on('close', end);
    setTimeout(end, Number(query.get('timeoutSeconds')) * SECOND).unref();
  }

  #notify(list, type, item) {
    this.#events.push({ list, type, item });
    for (const send of this.#watches) send(this.#events.at(-1));
  }
}

/** What the generic client asks before it applies an object. */
function discovery(path) {
  if (!/^\/(api|apis\/[^/]+)\/v\w+$/.test(path)) return undefined;
  const resource = (namespaced) => (kind) => ({ kind, namespaced, name: `${kind.toLowerCase().replace(/y$/, 'ie')}s` });
  const namespaced = ['Event', 'Secret', 'ConfigMap', 'Role', 'RoleBinding', 'DaemonSet', 'Deployment'];
  const others = ['CustomResourceDefinition', 'ClusterRole', 'ClusterRoleBinding'];
  return JSON.stringify({ resources: [...namespaced.map(resource(true)), ...others.map(resource(false))] });
}

function isSelected({ labels = {}, fields }, query) {
  return satisfies(labels, query.get('labelSelector')) && satisfies(fields, query.get('fieldSelector'));
}

function satisfies(values, selector) {
  return (selector?.split(/,(?![^(]*\))/).filter(Boolean) ?? []).every((term) => {
    const set = /^(?<key>\S+) (?<not>not)?in \((?<among>.*)\)$/.exec(term)?.groups;
    if (set) return set.among.split(',').includes(values[set.key]) !== Boolean(set.not);
    const match = /^(?<not>!?)(?<key>[\w./-]+)(?:(?<operator>!=|==?)(?<value>.*))?$/.exec(term);
    if (!match) throw new Error(`the stand-in does not know the selector ${term}`);
    const { not, key, operator, value } = match.groups;
    return operator ? (values[key] === value) !== (operator === '!=') : key in values !== Boolean(not);
  });
}

function patched(before, patch) {
  if (patch === null || typeof patch !== 'object' || Array.isArray(patch)) return patch ?? undefined;
  const changed = Object.entries(patch).map(([key, value]) => [key, patched(before?.[key], value)]);
  return { ...before, ...Object.fromEntries(changed) };
}
