/** One cluster: real processes, behind as many scripted control-plane nodes as it has. */
import { randomBytes } from 'node:crypto';
import { systemClock } from '../../shared/core/clock.ts';
import { describeError } from '../../shared/core/errors.ts';
import type { Credential } from '../../shared/pki/keys.ts';
import { connectApi } from './api-client.ts';
import { EtcdCluster, isRunning, memoryEtcd } from './etcd-membership.ts';
import {
  authorityIn,
  type InitInput,
  type ProcessConfig,
  type Processes,
  prepareProcesses,
  untilReady,
} from './processes.ts';
import { openApiProxy, openEtcdProxy, type ProxyServer } from './proxies.ts';

const CONTROL_PLANE_LABELS = {
  'node-role.kubernetes.io/control-plane': '',
  'node.kubernetes.io/exclude-from-external-load-balancers': '',
};

type Part = 'runEtcd' | 'runKubernetes';

export class Cluster {
  readonly version: string;
  readonly authority: Credential;
  readonly etcd: EtcdCluster;
  readonly #config: ProcessConfig;
  readonly #initInput: InitInput;
  readonly #running = new Map<Part, AbortController>();
  readonly #processes: Promise<Processes>;
  /** The machines whose API server is started. It serves only while its etcd member does. */
  readonly #apiServers = new Set<string>();
  readonly #certified = new Set<string>();
  readonly #apiProxies = new Map<string, Promise<ProxyServer>>();
  readonly #etcdProxies = new Map<string, Promise<ProxyServer>>();

  constructor(config: ProcessConfig, initInput: InitInput, firstNode: string) {
    const { files, configuration, address } = initInput;
    this.#config = config;
    this.#initInput = initInput;
    this.version = configuration.kubernetesVersion.replace(/^v/, '');
    this.authority = authorityIn(files, 'ca');
    const newId = (): string => randomBytes(8).readBigUInt64BE().toString();
    this.etcd = new EtcdCluster(systemClock, newId, { name: firstNode, address });
    this.#processes = prepareProcesses(config, initInput);
    // Reported by the `init` that waits for them, unless that was stopped first.
    this.#processes.catch(() => undefined);
  }

  servesApiAt(address: string): boolean {
    return this.#apiProxies.has(address);
  }

  async serveEtcdAt(address: string): Promise<void> {
    this.#sync();
    await this.#etcdProxies.get(address);
  }

  /** kubeadm waits for a new API server to be ready. A machine that boots again does not. */
  async serveApiAt(address: string, signal: AbortSignal): Promise<void> {
    const isNew = !this.#certified.has(address);
    if (isNew) await (await this.#processes).certify(address);
    signal.throwIfAborted();
    this.#certified.add(address);
    this.#apiServers.add(address);
    this.#sync();
    if (!isNew) return;
    const api = connectApi({ host: () => address, authority: this.authority.certificate, signal });
    await untilReady(api, signal).finally(api.disconnect);
  }

  /** kubeadm does this as the administrator, since a kubelet may not. */
  async markControlPlane(node: string): Promise<void> {
    const { administrator } = await this.#processes;
    await administrator.call('PATCH', `/api/v1/nodes/${node}`, { metadata: { labels: CONTROL_PLANE_LABELS } });
  }

  stop(address: string): void {
    this.etcd.stop(address);
    this.stopApiAt(address);
  }

  stopApiAt(address: string): void {
    this.#apiServers.delete(address);
    this.#sync();
  }

  /** Starts and stops the proxies and the real processes to match the scripted members. */
  #sync(): void {
    const { etcd } = this;
    const running = etcd.members.filter(isRunning).map(({ address }) => address);
    const serving = running.filter((address) => etcd.hasQuorum && this.#apiServers.has(address));
    this.#keepOpen(this.#etcdProxies, running, (address) => this.#openEtcdProxy(address));
    this.#keepOpen(this.#apiProxies, serving, (address) => openApiProxy(address, this.#config.loopback));
    this.#switch('runEtcd', running.length > 0);
    this.#switch('runKubernetes', etcd.hasQuorum);
  }

  #openEtcdProxy(address: string): Promise<ProxyServer> {
    const members = memoryEtcd(() => this.etcd);
    return openEtcdProxy(address, this.#config.loopback, authorityIn(this.#initInput.files, 'etcd/ca'), {
      ...members,
      // The response must be sent before the proxies close, in case the member was asked to remove itself.
      removeMember: (at, id) => members.removeMember(at, id).then(() => void setImmediate(() => this.#sync())),
    });
  }

  #keepOpen(
    proxies: Map<string, Promise<ProxyServer>>,
    wanted: string[],
    open: (address: string) => Promise<ProxyServer>,
  ): void {
    for (const [address, proxy] of proxies) {
      if (wanted.includes(address)) continue;
      proxy.then(({ close }) => close()).catch(() => undefined);
      proxies.delete(address);
    }
    for (const address of wanted.filter((each) => !proxies.has(each))) {
      const proxy = open(address);
      proxy.catch((error) => this.#report(error));
      proxies.set(address, proxy);
    }
  }

  #switch(part: Part, isWanted: boolean): void {
    if (!isWanted) {
      this.#running.get(part)?.abort();
      this.#running.delete(part);
    } else if (!this.#running.has(part)) {
      const controller = new AbortController();
      this.#running.set(part, controller);
      this.#processes
        .then((processes) => processes[part](controller.signal))
        .catch((error) => controller.signal.aborted || this.#report(error));
    }
  }

  #report(error: unknown): void {
    this.#config.journal.write('lab', describeError(error));
  }
}
