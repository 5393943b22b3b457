/** `kubeadm init` and `kubeadm join`, acted out in kubeadm's order and with its time limits. */
import { createDecipheriv } from 'node:crypto';
import { MINUTE } from '../../shared/core/clock.ts';
import type { BootstrapLink, ClusterLink } from './link.ts';
import type { Configuration } from './script-inputs.ts';
import type { Pace } from './timer.ts';

export interface Kubeadm {
  readonly configuration: Configuration;
  readonly link: ClusterLink;
  readonly pace: Pace;
  startKubelet(): void;
  writeEtcdData(): void;
  startApiServer(): Promise<void>;
}

const API_CALL_LIMIT = MINUTE;
const ETCD_CALL_LIMIT = 2 * MINUTE;
const BOOTSTRAP_LIMIT = 5 * MINUTE;

export async function init(kubeadm: Kubeadm): Promise<string> {
  const { configuration, link, pace, startKubelet, writeEtcdData } = kubeadm;
  await pace.spend('preflight');
  await pace.spend('start-etcd');
  writeEtcdData();
  await link.controlPlane.found(configuration.registration.name);
  await pace.spend('start-api');
  await kubeadm.startApiServer();
  startKubelet();
  await pace.spend('finish');
  return 'Your Kubernetes control-plane has initialized successfully!';
}

export async function join(kubeadm: Kubeadm): Promise<string> {
  const { configuration, link, pace } = kubeadm;
  const { registration, token = '', certificateKey } = configuration;
  const { name } = registration;
  const api = link.bootstrap(token);
  await pace.spend('preflight');
  const { isTaken } = await pace.until('the cluster', BOOTSTRAP_LIMIT, async () => ({
    isTaken: await api.hasReadyNode(name),
  }));
  if (isTaken) throw new Error(`a Node with name "${name}" and status "Ready" already exists in the cluster`);
  if (certificateKey) await prepareControlPlane(kubeadm, api, certificateKey);

  const request = await pace.until('the API', BOOTSTRAP_LIMIT, () => api.requestCertificate(name));
  const decision = await pace.until('the TLS bootstrap', BOOTSTRAP_LIMIT, () => api.decisionOn(request));
  if (decision === 'Denied') throw new Error('the certificate signing request is denied');
  kubeadm.startKubelet();
  if (certificateKey) await joinEtcd(kubeadm);
  await pace.spend('finish');
  return 'This node has joined the cluster';
}

async function prepareControlPlane({ link, pace }: Kubeadm, api: BootstrapLink, key: string): Promise<void> {
  const upload = await pace.until('kubeadm-certs', API_CALL_LIMIT, () => api.downloadCertificates());
  for (const sealed of Object.values(upload)) decrypt(sealed, key);
  await pace.until('healthy etcd members', ETCD_CALL_LIMIT, () => link.controlPlane.areMembersHealthy());
}

async function joinEtcd({ configuration, link, pace, writeEtcdData, startApiServer }: Kubeadm): Promise<void> {
  const { controlPlane } = link;
  await pace.until('etcd to add a learner', ETCD_CALL_LIMIT, () => controlPlane.addLearner().then(() => true));
  await pace.spend('start-etcd');
  writeEtcdData();
  await controlPlane.startMember(configuration.registration.name);
  await pace.spend('promote');
  await pace.until('etcd to promote the learner', ETCD_CALL_LIMIT, () => controlPlane.promote().then(() => true));
  await pace.spend('start-api');
  await startApiServer();
}

/** Throws unless the key is the one that the upload was made with. */
function decrypt(sealed: Buffer, key: string): void {
  const decipher = createDecipheriv('aes-256-gcm', Buffer.from(key, 'hex'), sealed.subarray(0, 12));
  decipher.setAuthTag(sealed.subarray(-16));
  decipher.update(sealed.subarray(12, -16));
  decipher.final();
}
