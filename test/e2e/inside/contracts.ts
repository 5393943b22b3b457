/** Runs in a control-plane node's network namespace, against the lab's real API server and etcd. */
import { readFileSync } from 'node:fs';
import { request } from 'undici';
import { describe, vi } from 'vitest';
import { connectEtcd } from '../../../shared/clients/etcd.ts';
import { connectKubernetes } from '../../../shared/clients/kubernetes/client.ts';
import { dispatcherFor } from '../../../shared/clients/mutual-tls.ts';
import { timeoutsOn } from '../../../shared/clients/timeout.ts';
import { systemClock } from '../../../shared/core/clock.ts';
import { apiServer } from '../../../shared/core/names.ts';
import { issueClientCredential } from '../../../shared/pki/authorities.ts';
import { disruptionContract } from '../../simulation/contracts/disruption.ts';
import { etcdContract } from '../../simulation/contracts/etcd.ts';
import { kubernetesContract } from '../../simulation/contracts/kubernetes.ts';

const { pki, addresses, node } = JSON.parse(process.env.SUBJECT);
const eventually = (assertion) => vi.waitFor(assertion, { timeout: 120_000, interval: 200 });
const withTimeout = timeoutsOn(systemClock);

async function identityUnder(name) {
  const [certificate, key] = ['crt', 'key'].map((suffix) => readFileSync(`${pki}/${name}.${suffix}`, 'utf8'));
  const credential = await issueClientCredential(
    { certificate, key },
    { user: 'test', group: 'system:masters' },
    Date.now(),
  );
  return { ...credential, authority: certificate };
}

const [forKubernetes, forEtcd] = await Promise.all(['ca', 'etcd/ca'].map(identityUnder));

async function addLearner(address) {
  const body = JSON.stringify({ peerURLs: [`https://${address}:2380`], isLearner: true });
  const url = `https://${addresses[0]}:2379/v3/cluster/member/add`;
  const response = await request(url, { method: 'POST', body, dispatcher: dispatcherFor(forEtcd) });
  const text = await response.body.text();
  if (response.statusCode !== 200) throw new Error(text);
}

describe('Kubernetes', () => {
  const kubernetes = connectKubernetes(apiServer(addresses[0]), async () => forKubernetes, withTimeout);
  kubernetesContract(() => ({ kubernetes, node, eventually }));
  disruptionContract(() => ({ kubernetes, eventually }));
});

describe('etcd', () => {
  etcdContract(() => ({ etcd: connectEtcd(async () => forEtcd, withTimeout), addresses, addLearner, eventually }));
});
