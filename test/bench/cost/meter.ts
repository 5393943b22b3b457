/** Counts what the functions of a simulation ask of AWS, and read from Kubernetes. */
import type { Alterations } from '../../simulation/world/lambda/lanes.ts';
import type { Call } from '../../simulation/world/wire.ts';
import { servedNode, servedPod } from '../objects.ts';
import { withoutXml } from './aws.ts';

const sizeOf = (object) => JSON.stringify(object ?? '').length;
const [NODE, POD] = [sizeOf(servedNode('i-0123456789abcdef0', 1)), sizeOf(servedPod('bench-7c9d8b6f54-x7k2p', 1))];
/** A Deployment holds a pod's template and its managed fields. The sizes in figures are estimates. */
const SERVED = { nodes: NODE, pods: POD, deployments: POD, budgets: 1200, signingRequests: 3000 };
/** What each object in a call's response is. Any other response counts as it is kept in memory. */
const LISTS = { ...SERVED, podsOn: POD, podsIn: POD, secretsLabelled: 1200 };
const WRITES = { patchNode: NODE, patchPod: POD, deletePod: POD, decide: SERVED.signingRequests };

const OUTSIDE_AWS = ['kubernetes', 'etcd', 'helm', 'objects', 'certificates'];
const KEYS_PER_BATCH = 100;
const BYTES_PER_PAGE = 2 ** 20;

/** By lane, and then by call. */
export class Tally extends Map<string, Map<string, number>> {
  add(lane: string, call: string, amount = 1): void {
    const calls = this.get(lane) ?? new Map();
    this.set(lane, calls.set(call, (calls.get(call) ?? 0) + amount));
  }

  total(lane?: string): number {
    const lanes = [...this].filter(([name]) => name === (lane ?? name));
    return lanes.flatMap(([, calls]) => [...calls.values()]).reduce((sum, amount) => sum + amount, 0);
  }
}

export class Meter {
  readonly bytes = new Tally();
  readonly calls = new Tally();
  readonly passes = new Tally();
  /** Those of the calls that came before an invocation's first pass, if it had one: they answer an event. */
  readonly wakeUpCalls = new Tally();
  /** An invocation is known by its clock. */
  readonly #inPasses = new WeakSet<object>();

  readonly alter: Alterations = {
    clients: (clients, connection) => ({
      ...withoutXml(clients, connection),
      table: this.#table(connection.process.lane, clients.table),
      kubernetes: (host) => this.#kubernetes(connection.process.lane, clients.kubernetes(host)),
    }),
    lane: (lane) => ({
      ...lane,
      observe: (context) => {
        this.passes.add(lane.name, 'passes');
        this.#inPasses.add(context.clock);
        return lane.observe(context);
      },
    }),
  };

  readonly countCall = ({ process, service, name, args }: Call): undefined => {
    if (OUTSIDE_AWS.includes(service)) return;
    const requests = name === 'table.getMany' ? Math.ceil((args[0] as unknown[]).length / KEYS_PER_BATCH) : 1;
    this.calls.add(process.lane, name, requests);
    if (!this.#inPasses.has(process.clock)) this.wakeUpCalls.add(process.lane, name, requests);
  };

  reset(): void {
    for (const tally of [this.bytes, this.calls, this.passes, this.wakeUpCalls]) tally.clear();
  }

  /** The table in memory has no pages. The wire has counted the first. */
  #table(lane, table) {
    const list = async (partition) => {
      const items = await table.list(partition);
      const bytes = items.reduce((sum, { id, body }) => sum + partition.length + id.length + body.length, 0);
      this.calls.add(lane, 'table.list', Math.floor(bytes / BYTES_PER_PAGE));
      return items;
    };
    return new Proxy(table, { get: (_target, method) => (method === 'list' ? list : table[method]) });
  }

  #kubernetes(lane, api) {
    const watch = (resource, onChange, ...rest) => {
      const count = () => this.bytes.add(lane, `watch ${resource}`, SERVED[resource]);
      // A watch takes its first version from a list of one object.
      count();
      const receive = (...change) => {
        count();
        onChange(...change);
      };
      return api.watch(resource, receive, ...rest);
    };
    const call = async (method, ...args) => {
      const response = await api[method](...args);
      const bytes = method in LISTS ? response.length * LISTS[method] : (WRITES[method] ?? sizeOf(response));
      this.bytes.add(lane, method, bytes);
      return response;
    };
    return new Proxy(api, { get: (_target, method) => (method === 'watch' ? watch : call.bind(undefined, method)) });
  }
}
