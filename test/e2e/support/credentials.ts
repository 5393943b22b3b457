/** What somebody who has read the cluster's secret can still do. */
import { X509Certificate } from 'node:crypto';
import { SecretsManager } from '@aws-sdk/client-secrets-manager';
import { DAY } from '../../../shared/core/clock.ts';
import { issueClientCredential } from '../../../shared/pki/authorities.ts';

/** HTTP statuses. etcd ends the handshake instead. */
export const ACCEPTED = { api: ['200'], token: ['200'], etcd: ['200'], kubelet: ['200'] };
export const REFUSED = { api: ['401'], token: ['401'], etcd: ['000'], kubelet: ['401'] };

const ADMINISTRATOR = { user: 'former-administrator', group: 'system:masters' };

export async function newToken(lab) {
  return (await lab.run('kubectl', 'create', 'token', 'default', '--duration=24h')).trim();
}

export async function takeCredentials(lab) {
  const secrets = await lab.client(SecretsManager);
  const { ARN: SecretId } = (await secrets.listSecrets()).SecretList.find(({ Name }) => /Authorities/.test(Name));
  const keys = JSON.parse((await secrets.getSecretValue({ SecretId })).SecretString);
  const issue = (authority) => issueClientCredential(authority, ADMINISTRATOR, Date.now(), DAY);
  return { keys, cluster: await issue(keys.kubernetes), etcd: await issue(keys.etcd), token: await newToken(lab) };
}

/** The different answers that the machines give them. */
export async function answersTo(lab, credentials) {
  const { nodes, etcd } = await lab.status();
  const [all, controlPlane] = [nodes.map(({ id }) => id), etcd.map(({ name }) => name)];
  const withCertificate = ({ certificate, key }) => `--cert <(echo '${certificate}') --key <(echo '${key}')`;
  async function ask(ids, options, address) {
    const script = `curl -sk -o /dev/null -w '%{http_code}' ${options} https://127.0.0.1:${address} || true`;
    return [...new Set(await Promise.all(ids.map((id) => lab.onMachine(id, script))))];
  }
  return {
    api: await ask(controlPlane, withCertificate(credentials.cluster), '6443/api'),
    token: await ask(controlPlane, `-H 'Authorization: Bearer ${credentials.token}'`, '6443/api'),
    etcd: await ask(controlPlane, withCertificate(credentials.etcd), '2379/version'),
    kubelet: await ask(all, withCertificate(credentials.cluster), '10250/pods'),
  };
}

/** Each encrypted value in etcd names the key that it is under. */
export async function encryptionKeysInUse(lab) {
  const [{ name }] = (await lab.status()).etcd;
  const values = 'etcdctl --cacert ca.crt --cert server.crt --key server.key get --prefix / --print-value-only';
  const script = `cd /etc/kubernetes/pki/etcd; ${values} | grep -ao 'k8s:enc:secretbox:v1:[a-z0-9-]*' | cut -d: -f5`;
  return [...new Set((await lab.onMachine(name, script)).trim().split('\n'))];
}

/** The authorities of the certificates that the kubelets serve. Each must also be good enough for an API server. */
export async function kubeletIssuers(lab) {
  const { nodes } = await lab.status();
  const script = 'openssl s_client -connect 127.0.0.1:10250 </dev/null 2>/dev/null | openssl x509';
  async function issuerOn({ id }) {
    await lab.run('kubectl', 'get', '--raw', `/api/v1/nodes/${id}/proxy/healthz`);
    return new X509Certificate(await lab.onMachine(id, script)).issuer;
  }
  return [...new Set(await Promise.all(nodes.filter(({ state }) => state === 'InService').map(issuerOn)))];
}
