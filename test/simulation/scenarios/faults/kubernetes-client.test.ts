/** The real Kubernetes adapter, under a real lane, against servers on loopback that behave as bad and strict ones do. */
import { once } from 'node:events';
import type { RequestListener } from 'node:http';
import { createServer } from 'node:https';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { connectKubernetes } from '../../../../shared/clients/kubernetes/client.ts';
import type { Kubernetes } from '../../../../shared/clients/kubernetes/types.ts';
import { WATCH_TIMEOUT } from '../../../../shared/clients/kubernetes/watch.ts';
import { CALL_TIMEOUT, timeoutsOn, type WithTimeout } from '../../../../shared/clients/timeout.ts';
import { DAY, MINUTE, SECOND } from '../../../../shared/core/clock.ts';
import { generateEcKeys, toPem } from '../../../../shared/pki/keys.ts';
import * as x509 from '../../../../shared/pki/x509.ts';
import { memoryKubernetes } from '../../kubernetes/api.ts';
import { outcome, waits } from '../../world/actual-state.ts';
import { virtualClock } from '../../world/clock.ts';
import type { Alterations } from '../../world/lambda/lanes.ts';
import { aCluster, launched, nodeOf, recordCalls, WORKERS } from '../support/cluster.ts';

async function aServer(listener: RequestListener) {
  const keys = await generateEcKeys();
  const made = await x509.X509CertificateGenerator.createSelfSigned({
    name: 'CN=api',
    notBefore: new Date(Date.now() - DAY),
    keys,
    signingAlgorithm: { name: 'ECDSA', hash: 'SHA-256' },
    extensions: [new x509.SubjectAlternativeNameExtension([{ type: 'ip', value: '127.0.0.1' }])],
  });
  const identity = { authority: made.toString('pem'), certificate: made.toString('pem'), key: toPem(keys.privateKey) };
  const server = createServer({ cert: identity.certificate, key: identity.key }, listener).listen(0, '127.0.0.1');
  await once(server, 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  const address = `https://127.0.0.1:${(server.address() as AddressInfo).port}`;
  return (withTimeout: WithTimeout) => connectKubernetes(address, async () => identity, withTimeout);
}

async function aSilentServer() {
  const requests = { accepted: 0, open: 0 };
  const connect = await aServer((_request, response) => {
    requests.accepted++;
    requests.open++;
    response.on('close', () => requests.open--);
  });
  return { requests, connect };
}

/** Puts real calls in the leave lane's client, once `real.calls` is set. */
function switchable() {
  const real: { calls?: (withTimeout: WithTimeout) => Partial<Kubernetes> } = {};
  const alter: Alterations = {
    clients: (clients, { process, withTimeout }) => ({
      ...clients,
      kubernetes: (host) =>
        new Proxy(clients.kubernetes(host), {
          get: (memory, method: keyof Kubernetes) =>
            (process.lane === 'leave' && real.calls?.(withTimeout)[method]) || memory[method],
        }),
    }),
  };
  return { real, alter };
}

const soon = (assertion: () => void) => vi.waitFor(assertion, { timeout: MINUTE, interval: 5 });

describe('an API server that accepts and never answers', () => {
  it('holds no call past its limit', async () => {
    const { requests, connect } = await aSilentServer();
    const clock = virtualClock(0);
    const methods = connect(timeoutsOn(clock));
    const thing = { namespace: 'a', name: 'b', uid: 'c', labels: {}, data: {} };
    const manifest = { apiVersion: 'v1', kind: 'Secret', metadata: thing };
    const firstArguments: Record<string, unknown> = {
      nodes: '',
      nodesNamed: ['a'],
      watch: 'nodes',
      podsOn: ['a'],
      podsIn: 'a',
      deployments: [thing],
      readyEndpoints: 'a',
      volumesOf: [thing],
      secretsLabelled: 'a',
      read: [manifest],
      daemonSetFailures: 'a',
      setMatchConditions: { resource: 'validatingwebhookconfigurations', name: 'a', matchConditions: [[]] },
      apply: manifest,
      amend: manifest,
      readPolicy: manifest,
      writePolicy: manifest,
      deletePolicy: manifest,
      dryRunPod: manifest,
    };
    const calls = Object.entries(methods).map(([name, call]) =>
      (call as (...args: unknown[]) => Promise<unknown>)(firstArguments[name] ?? thing, 1).catch(String),
    );
    // admissionConfigurations lists three further kinds.
    await soon(() => expect(requests.accepted).toBe(calls.length + 3));

    while (await clock.step(CALL_TIMEOUT));
    expect(new Set(await Promise.all(calls))).toEqual(new Set(['Error: no answer in 10s']));
    await soon(() => expect(requests.open).toBe(0));
  });

  it('keeps no drain from heartbeating, saying why it waits, and ending at its deadline', async () => {
    const { requests, connect } = await aSilentServer();
    const { real, alter } = switchable();
    const nodeGroups = { [WORKERS]: { minSize: 0, maxSize: 1, drainTimeout: '4m' } };
    const simulation = await aCluster({ workers: 1, alter, settings: { nodeGroups, timers: { hookTimeout: '90s' } } });
    const worker = launched(simulation, WORKERS);
    const heartbeats = recordCalls(simulation, 'autoscaling.RecordLifecycleActionHeartbeat');
    real.calls = connect;
    simulation.scale(0);
    await simulation.runFor(SECOND);
    await soon(() => expect(requests.accepted).toBeGreaterThan(0));

    await simulation.runFor(3 * MINUTE);
    expect(waits(simulation, 'leave')).toMatchObject([{ detail: expect.stringContaining('no answer in 10s') }]);
    expect(heartbeats.length).toBeGreaterThan(1);
    await simulation.until('it is off', () => !worker.isOn, 3 * MINUTE);
    real.calls = undefined;
    await simulation.settle();
    expect(JSON.stringify(outcome(simulation, 'leave', worker.id))).toContain('out of time');
  });
});

describe('an API server that enforces patch content types', () => {
  it('accepts the cordon', async () => {
    const { real, alter } = switchable();
    const simulation = await aCluster({ workers: 1, alter });
    const { id } = launched(simulation, WORKERS);
    const memory = memoryKubernetes(() => simulation.cluster.store);
    const connect = await aServer(async (request, response) => {
      const patch = JSON.parse(await text(request));
      const isMerge = /^application\/(strategic-)?merge-patch\+json$/.test(request.headers['content-type'] ?? '');
      const node = nodeOf(simulation, request.url?.replace('/api/v1/nodes/', '') ?? '');
      const isAccepted = node && request.method === 'PATCH' && isMerge && patch.metadata.uid === node.uid;
      if (isAccepted) await memory.patchNode(node, { ...patch.metadata, isCordoned: patch.spec.unschedulable });
      response.writeHead(isAccepted ? 200 : 415, { 'content-type': 'application/json' }).end('{}');
    });
    const patches: Promise<void>[] = [];
    real.calls = (withTimeout) => ({
      patchNode(node, patch) {
        patches.push(connect(withTimeout).patchNode(node, patch));
        return Promise.all(patches).then(() => undefined);
      },
    });

    simulation.scale(0);
    await simulation.until('it is patched', () => patches.length > 0);
    await Promise.all(patches);
    expect(nodeOf(simulation, id)?.isCordoned).toBe(true);
    await simulation.settle();
    expect(patches).toHaveLength(1);
  });
});

describe('a long list', () => {
  const anItem = (name: string) => ({ metadata: { name, namespace: 'shop' }, spec: { nodeName: 'node-0' } });

  /** The second page is empty, as the API server's may be. */
  async function paging(lastStatus: number) {
    const pages = { '': [[anItem('first')], 'a'], a: [[], 'b'], b: [[anItem('last')]] };
    const connect = await aServer(({ url }, response) => {
      const query = new URL(url, 'https://api').searchParams;
      const [items, next] = pages[query.get('continue') ?? ''];
      response.writeHead(!query.has('limit') ? 400 : next ? 200 : lastStatus, { 'content-type': 'application/json' });
      response.end(JSON.stringify({ items, metadata: { continue: next } }));
    });
    return connect(timeoutsOn(virtualClock(0)));
  }

  it.each([
    ['nodes', undefined],
    ['podsOn', ['node-0']],
    ['podsIn', 'shop'],
  ])('of %s is read in pages, and whole or not at all', async (method, argument) => {
    expect(await (await paging(200))[method](argument)).toMatchObject([{ name: 'first' }, { name: 'last' }]);
    await expect((await paging(410))[method](argument)).rejects.toThrow('answered 410');
  });
});

describe('a watch', () => {
  const event = (type, name, resourceVersion) =>
    `${JSON.stringify({ type, object: { metadata: { name, resourceVersion } } })}\n`;

  async function aWatch() {
    const requests = [];
    const connect = await aServer(({ url }, response) => {
      const query = new URL(url, 'https://api').searchParams;
      response.writeHead(200, { 'content-type': 'application/json' }).flushHeaders();
      if (query.has('watch')) requests.push({ from: query.get('resourceVersion'), response });
      else response.end(JSON.stringify({ items: [], metadata: { resourceVersion: '5' } }));
    });
    const [clock, seen] = [virtualClock(0), []];
    const watch = await connect(timeoutsOn(clock)).watch('nodes', ({ name }, isDeleted) =>
      seen.push([name, isDeleted]),
    );
    onTestFinished(watch.close);
    await soon(() => expect(requests).toHaveLength(1));
    return { watch, requests, clock, seen, response: requests[0].response };
  }

  it('goes on from the last version that it saw when the server ends a request', async () => {
    vi.useFakeTimers({ toFake: ['performance'] });
    onTestFinished(() => void vi.useRealTimers());
    const { watch, requests, seen, response } = await aWatch();
    const deletion = event('DELETED', 'b', '7');
    response.write(event('ADDED', 'a', '6') + deletion.slice(0, 20));
    await soon(() => expect(seen).toHaveLength(1));
    vi.advanceTimersByTime(10 * SECOND);
    response.end(deletion.slice(20) + event('BOOKMARK', undefined, '9'));

    await soon(() => expect(requests.map(({ from }) => from)).toEqual(['5', '9']));
    expect(seen).toEqual([
      ['a', false],
      ['b', true],
    ]);
    expect(watch.isOpen()).toBe(true);
  });

  it.each([
    ['its version has expired', ({ response }) => response.write(event('ERROR'))],
    ['its connection is reset', ({ response }) => response.socket.destroy()],
    ['it is cut off in a line', ({ response }) => response.end('{"type":"ADD')],
    ['its server says nothing, and does not end it', ({ clock }) => clock.step(WATCH_TIMEOUT)],
    ['it is closed', ({ watch }) => watch.close()],
  ])('is over, and leaves no connection, when %s', async (_, happen) => {
    const opened = await aWatch();
    await happen(opened);
    await soon(() => expect([opened.watch.isOpen(), opened.response.closed]).toEqual([false, true]));
    expect([opened.requests.length, opened.seen]).toEqual([1, []]);
  });
});

describe.each(['v1beta1', 'v1'])('an API server that has mutating policies as %s alone', (version) => {
  const path = `/apis/admissionregistration.k8s.io/${version}/mutatingadmissionpolicies`;
  const policy = (name) => ({ metadata: { name, resourceVersion: '7' }, spec: { old: true } });

  async function aClient() {
    const writes = [];
    const connect = await aServer(async (request, response) => {
      const isServed = request.url.startsWith(path);
      const body = await text(request);
      if (isServed && body) writes.push([request.method, JSON.parse(body)]);
      const isList = request.url.split('?')[0] === path;
      const answer = isList ? { items: [policy('theirs'), policy('muster-pod-roles')] } : policy('muster-pod-roles');
      response.writeHead(isServed ? 200 : 404, { 'content-type': 'application/json' }).end(JSON.stringify(answer));
    });
    return { writes, kubernetes: connect(timeoutsOn(virtualClock(0))) };
  }

  it("has a join exempted from a user's policy, and not from Muster's own", async () => {
    const { writes, kubernetes } = await aClient();

    const listed = await kubernetes.admissionConfigurations();
    await kubernetes.setMatchConditions(listed[0]);

    expect(listed.map(({ name }) => name)).toEqual(['theirs']);
    expect(writes.map(([method]) => method)).toEqual(['PATCH']);
    expect(await kubernetes.servesMutatingPolicies()).toBe(true);
  });

  it.each(['v1beta1', 'v1'])('takes a policy that was meant for %s, as in an upgrade', async (meant) => {
    const { writes, kubernetes } = await aClient();
    const own = { kind: 'MutatingAdmissionPolicy', metadata: { name: 'muster-pod-roles' }, spec: { new: true } };

    await kubernetes.writePolicy({ ...own, apiVersion: `admissionregistration.k8s.io/${meant}` });

    const { metadata } = policy('muster-pod-roles');
    expect(writes).toEqual([['PUT', { ...own, metadata, apiVersion: `admissionregistration.k8s.io/${version}` }]]);
  });
});
