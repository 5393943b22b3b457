/** Connects a scripted machine to a real API server, using only what its sealed envelope holds. */
import { basename } from 'node:path';
import { systemClock } from '../../shared/core/clock.ts';
import type { Files } from '../../shared/core/documents.ts';
import { issueClientCredential } from '../../shared/pki/authorities.ts';
import type { Credential } from '../../shared/pki/keys.ts';
import type { ClusterLink } from '../scripted/link.ts';
import { configurationIn } from '../scripted/script-inputs.ts';
import { connectApi } from './api-client.ts';
import { bootstrapLink } from './bootstrap.ts';
import type { Cluster } from './cluster.ts';
import type { ClusterConfiguration } from './component-flags.ts';
import { isRunning } from './etcd-membership.ts';
import { CERTIFICATE_LIFETIME, nodeIdentity } from './keys.ts';
import { kubeletLink } from './kubelet.ts';
import type { InitInput } from './processes.ts';

export interface Clusters {
  initCluster(initInput: InitInput, firstNode: string): Cluster;
  /** By the load balancer's name and port. */
  at(endpoint: string): Cluster | undefined;
}

interface LinkOptions {
  readonly clusters: Clusters;
  readonly address: string;
  /** Aborts at the end of the present boot. */
  signal(): AbortSignal;
  /** What `prepare` brought, and the envelope that was opened last. */
  files(): Files;
}

interface Discovery {
  readonly clusters: [{ readonly cluster: { readonly server: string; readonly 'certificate-authority': string } }];
}

export function linkTo({ clusters, address, signal, files }: LinkOptions): ClusterLink {
  let joined: Cluster | undefined;
  let discovered: { readonly url: URL; readonly authority: string } | undefined;
  let credential: Credential | undefined;

  function cluster(): Cluster {
    joined ??= clusters.at(discovered?.url.host ?? '');
    if (!joined) throw new Error('this machine has reached no cluster');
    return joined;
  }

  return {
    bootstrap(token) {
      const [{ cluster: entry }] = (JSON.parse(files()['discovery.json'] ?? '') as Discovery).clusters;
      const [url, authority] = [new URL(entry.server), files()[basename(entry['certificate-authority'])] ?? ''];
      discovered = { url, authority };
      const api = connectApi({ host: () => url.hostname, from: address, authority, token, signal: signal() });
      return bootstrapLink(api, (issued) => {
        credential = issued;
        api.disconnect();
      });
    },
    kubelet(registration) {
      const home = cluster();
      // A control-plane node's kubelet uses its own API server.
      const host = (): string => (home.servesApiAt(address) ? address : (discovered?.url.hostname ?? address));
      const { certificate: authority } = home.authority;
      const api = connectApi({ host, from: address, authority, credential, signal: signal() });
      const isControlPlane = configurationIn(files()).advertiseAddress !== undefined;
      return kubeletLink(api, { version: home.version, ...registration, address, isControlPlane }, async () => {
        if (isControlPlane) await home.markControlPlane(registration.name);
      });
    },
    controlPlane: {
      async found(name) {
        const configuration = clusterConfigurationIn(files());
        joined = clusters.initCluster({ files: files(), configuration, address }, name);
        await joined.serveEtcdAt(address);
        const now = systemClock.now();
        credential = await issueClientCredential(joined.authority, nodeIdentity(name), now, CERTIFICATE_LIFETIME);
      },
      areMembersHealthy: async () => cluster().etcd.members.every(isRunning),
      addLearner: async () => cluster().etcd.addLearner(address),
      async startMember(name) {
        cluster().etcd.start(address, name);
        await cluster().serveEtcdAt(address);
      },
      promote: async () => cluster().etcd.promote(address),
      startApiServer: () => cluster().serveApiAt(address, signal()),
      stopApiServer: () => joined?.stopApiAt(address),
      stop: () => joined?.stop(address),
    },
  };
}

function clusterConfigurationIn(files: Files): ClusterConfiguration {
  const documents = (files['kubeadm.yaml'] ?? '')
    .split('\n---\n')
    .map((text): ClusterConfiguration => JSON.parse(text));
  const configuration = documents.find(({ kind }) => kind === 'ClusterConfiguration');
  if (!configuration) throw new Error('kubeadm.yaml holds no ClusterConfiguration');
  return configuration;
}
