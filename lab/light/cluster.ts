/** One cluster: real processes, behind as many scripted control planes as it has. */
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
  readonly #site: ProcessConfig;
  readonly #founding: InitInput;
  readonly #running = new Map<Part, AbortController>();
  readonly #processes: Promise<Processes>;
  /** The machines whose API server is started. It serves only while its etcd member does. */
  readonly #apiServers = new Set<string>();
  readonly #certified = new Set<string>();
  readonly #apiFronts = new Map<string, Promise<ProxyServer>>();
  readonly #etcdFronts = new Map<string, Promise<ProxyServer>>();

  constructor(site: ProcessConfig, founding: InitInput, firstNode: string) {
    const { files, configuration, address } = founding;
    this.#site = site;
    this.#founding = founding;
    this.version = configuration.kubernetesVersion.replace(/^v/, '');
    this.authority = authorityIn(files, 'ca');
    const newId = (): string => randomBytes(8).readBigUInt64BE().toString();
    this.etcd = new EtcdCluster(systemClock, newId, { name: firstNode, address });
    this.#processes = prepareProcesses(site, founding);
    // Reported by the `init` that waits for them, unless that was stopped first.
    this.#processes.catch(() => undefined);
  }

  servesApiAt(address: string): boolean {
    return this.#apiFronts.has(address);
  }

  async serveEtcdAt(address: string): Promise<void> {
    this.#review();
    await this.#etcdFronts.get(address);
  }

  /** kubeadm waits for a new API server to be ready. A machine that boots again does not. */
  async serveApiAt(address: string, power: AbortSignal): Promise<void> {
    const isNew = !this.#certified.has(address);
    if (isNew) await (await this.#processes).certify(address);
    power.throwIfAborted();
    this.#certified.add(address);
    this.#apiServers.add(address);
    this.#review();
    if (!isNew) return;
    const api = connectApi({ host: () => address, authority: this.authority.certificate, power });
    await untilReady(api, power).finally(api.disconnect);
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
    this.#review();
  }

  /** Makes the fronts and the real processes follow the scripted members. */
  #review(): void {
    const { etcd } = this;
    const running = etcd.members.filter(isRunning).map(({ address }) => address);
    const serving = running.filter((address) => etcd.hasQuorum && this.#apiServers.has(address));
    this.#keepOpen(this.#etcdFronts, running, (address) => this.#openEtcdFront(address));
    this.#keepOpen(this.#apiFronts, serving, (address) => openApiProxy(address, this.#site.loopback));
    this.#switch('runEtcd', running.length > 0);
    this.#switch('runKubernetes', etcd.hasQuorum);
  }

  #openEtcdFront(address: string): Promise<ProxyServer> {
    const members = memoryEtcd(() => this.etcd);
    return openEtcdProxy(address, this.#site.loopback, authorityIn(this.#founding.files, 'etcd/ca'), {
      ...members,
      // The answer has to leave before the fronts close, in case the member was asked to remove itself.
      removeMember: (at, id) => members.removeMember(at, id).then(() => void setImmediate(() => this.#review())),
    });
  }

  #keepOpen(
    fronts: Map<string, Promise<ProxyServer>>,
    wanted: string[],
    open: (address: string) => Promise<ProxyServer>,
  ): void {
    for (const [address, front] of fronts) {
      if (wanted.includes(address)) continue;
      front.then(({ close }) => close()).catch(() => undefined);
      fronts.delete(address);
    }
    for (const address of wanted.filter((each) => !fronts.has(each))) {
      const front = open(address);
      front.catch((error) => this.#report(error));
      fronts.set(address, front);
    }
  }

  #switch(part: Part, isWanted: boolean): void {
    if (!isWanted) {
      this.#running.get(part)?.abort();
      this.#running.delete(part);
    } else if (!this.#running.has(part)) {
      const power = new AbortController();
      this.#running.set(part, power);
      this.#processes
        .then((processes) => processes[part](power.signal))
        .catch((error) => power.signal.aborted || this.#report(error));
    }
  }

  #report(error: unknown): void {
    this.#site.journal.write('lab', describeError(error));
  }
}
