import { execFile } from 'node:child_process';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import { AutoScaling } from '@aws-sdk/client-auto-scaling';
import { stringify } from 'yaml';
import { SECRET_KEY } from '../../lab/containment.ts';
import { layoutOf } from '../../lab/daemon/layout.ts';
import { callLab } from '../../lab/host/client.ts';
import { labVariables } from '../../lab/host/environment.ts';
import { deploy, down, up } from '../../lab/host/lifecycle.ts';
import { readJournal } from '../../lab/host/logs.ts';
import { enterCommand } from '../../lab/machines/agent.ts';
import { checkoutRoot } from '../../lab/tools/paths.ts';
import { connectViewer } from '../../shared/api/viewer-client.ts';
import { timeoutsOn } from '../../shared/clients/timeout.ts';
import { MINUTE, systemClock } from '../../shared/core/clock.ts';

/** This timeout only ends a run that hangs. */
export const HANG_TIMEOUT = 90 * MINUTE;
const CLUSTER = 'bench';
const SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'];

/** Runs programs against a lab that is up. */
async function reach(layout, redeploy) {
  const env = { ...process.env, ...(await labVariables(layout)) };

  async function feed(input, program, ...args) {
    const running = promisify(execFile)(program, args, { env, cwd: checkoutRoot, maxBuffer: 256 * 1024 * 1024 });
    running.child.stdin.on('error', () => {}).end(input);
    return (await running).stdout;
  }

  const { endpoint, operatorKey } = await callLab(layout, 'connection', null);
  const credentials = { accessKeyId: operatorKey, secretAccessKey: SECRET_KEY };
  const requestHandler = { httpAgent: { keepAlive: false } };
  const client = (Kind) => new Kind({ endpoint, credentials, region: env.AWS_REGION, requestHandler });
  const autoScaling = client(AutoScaling);

  async function group(name) {
    const Filters = [{ Name: 'tag:muster/group', Values: [name] }];
    return (await autoScaling.describeAutoScalingGroups({ Filters })).AutoScalingGroups[0];
  }

  const names = new Map();
  async function nameInAws(name) {
    if (!names.has(name)) names.set(name, (await group(name)).AutoScalingGroupName);
    return names.get(name);
  }

  async function resize(name, DesiredCapacity) {
    await autoScaling.setDesiredCapacity({ AutoScalingGroupName: await nameInAws(name), DesiredCapacity });
  }

  /** Until the group has that many instances, all in service and none of `gone`. Returns their ids. */
  async function untilSize(name, count, gone = []) {
    const groupName = await nameInAws(name);
    let states;
    const isDone = async () => {
      states = await callLab(layout, 'lifecycleStates', { groupName });
      const all = Object.values(states);
      return all.length === count && all.every((state) => state === 'InService') && !gone.some((id) => id in states);
    };
    await until(`${name} has ${count} instances`, isDone, { every: 250, limit: HANG_TIMEOUT });
    return Object.keys(states);
  }

  async function timeResize(name, count) {
    const startedAt = performance.now();
    await resize(name, count);
    await untilSize(name, count);
    return performance.now() - startedAt;
  }

  /** What was used since an earlier reading, and the most memory of any function so far. */
  async function usage(before = { calls: {}, invocations: 0, gigabyteSeconds: 0 }) {
    const now = await callLab(layout, 'usage', null);
    const calls = Object.entries(now.calls).map(([name, count]) => [name, count - (before.calls[name] ?? 0)]);
    const functions = Object.values(now.functions);
    const since = (name) => functions.reduce((sum, each) => sum + each[name], -before[name]);
    return {
      calls: Object.fromEntries(calls.filter(([, count]) => count > 0)),
      invocations: since('invocations'),
      gigabyteSeconds: since('gigabyteSeconds'),
      memory: Math.max(...functions.map(({ peakMemory }) => peakMemory)),
    };
  }

  async function onMachine(instanceId, script) {
    const { program, args } = enterCommand(await callLab(layout, 'pidOf', { instanceId }), ['bash', '-c', script]);
    return feed('', program, ...args);
  }

  return {
    layout,
    deploy: redeploy,
    client,
    autoScaling,
    group,
    resize,
    untilSize,
    timeResize,
    usage,
    onMachine,
    ask: (method, input = null) => callLab(layout, method, input),
    settled: async () => JSON.parse(await feed('', 'muster', 'status', '--wait', '--timeout=20m', '--json')),
    status: () => connectViewer({ client, withTimeout: timeoutsOn(systemClock) }, CLUSTER).status(),
    journal: () => readJournal(layout, 'start').next(),
    get: async (...args) => JSON.parse(await feed('', 'kubectl', 'get', ...args, '-o', 'json')),
    untilAtRest: () => until('no function runs', async () => (await callLab(layout, 'usage', null)).running === 0),
    environment: async () => env,
    run: (program, ...args) => feed('', program, ...args),
    apply: (...items) => feed(JSON.stringify({ apiVersion: 'v1', kind: 'List', items }), 'kubectl', 'apply', '-f', '-'),
  };
}

/** A lab of its own, so that no lab in use is disturbed. It is taken down however the work ends. */
export async function inLab(depth, settings, work) {
  const layout = layoutOf(`bench-${process.pid}`);
  const folder = mkdtempSync(join(tmpdir(), 'muster-bench-'));
  const config = join(folder, 'cluster.yaml');
  function configured(chosen) {
    writeFileSync(
      config,
      stringify({ apiVersion: 'muster/v1', name: CLUSTER, kubernetesVersion: '1.34.3', ...chosen }),
    );
    return { config, light: depth === 'light' };
  }
  const clearAway = () => down(layout, { force: true }).finally(() => rmSync(folder, { recursive: true, force: true }));
  const interrupt = () => void clearAway().then(() => process.exit(130));
  for (const signal of SIGNALS) process.once(signal, interrupt);
  try {
    await up(layout, configured(settings), console.error);
    return await work(await reach(layout, (changed) => deploy(layout, configured(changed), console.error)));
  } finally {
    await clearAway();
    for (const signal of SIGNALS) process.off(signal, interrupt);
  }
}

export async function until(what, isDone, { every = 100, limit = 5 * MINUTE } = {}) {
  const end = Date.now() + limit;
  while (!(await isDone())) {
    if (Date.now() > end) throw new Error(`waited ${limit / MINUTE} minutes in vain until ${what}`);
    await sleep(every);
  }
}
