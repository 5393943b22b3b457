import { execFile } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { LambdaClient } from '@aws-sdk/client-lambda';
import { afterAll, expect, onTestFailed, vi } from 'vitest';
import { parse, stringify } from 'yaml';
import { SECRET_KEY } from '../../../lab/containment.ts';
import { layoutOf } from '../../../lab/daemon/layout.ts';
import { callLab } from '../../../lab/host/client.ts';
import { labVariables } from '../../../lab/host/environment.ts';
import { down } from '../../../lab/host/lifecycle.ts';
import { readJournal, summaryOf } from '../../../lab/host/logs.ts';
import { enterCommand } from '../../../lab/machines/agent.ts';
import { checkoutRoot } from '../../../lab/tools/paths.ts';
import { isSettledAndHealthy, notReadyReasons } from '../../../shared/api/viewer.ts';
import { connectViewer } from '../../../shared/api/viewer-client.ts';
import { timeoutsOn } from '../../../shared/clients/timeout.ts';
import { systemClock } from '../../../shared/core/clock.ts';
import { merge } from '../../../shared/core/documents.ts';

/** Waits for a state. The timeout only ends a test that hangs. Polls slow the lab, so they are spaced out. */
export const eventually = (assertion) => vi.waitFor(assertion, { timeout: 5 * 60_000, interval: 1000 });

/** A lab for one test file. `muster` and `aws` take a second to start, so what is asked often is asked directly. */
export function useLab(name) {
  const layout = layoutOf(name);
  afterAll(() => down(layout, { force: true }));
  const environment = async () => ({ ...process.env, ...(await labVariables(layout)) });

  function start(program, args, env, input) {
    return new Promise((resolve) => {
      const options = { env, cwd: checkoutRoot, maxBuffer: 256 * 1024 * 1024 };
      const child = execFile(program, args, options, (error, stdout, stderr) =>
        resolve({ code: error ? (error.code ?? 1) : 0, stdout, stderr }),
      );
      child.stdin.on('error', () => {}).end(input);
    });
  }

  async function must(running) {
    const { code, stdout, stderr } = await running;
    if (code !== 0) throw new Error(`exit ${code}: ${stderr}${stdout}`);
    return stdout;
  }

  async function viewerOf(cluster) {
    const onlyCluster = async () =>
      (await lab.ask('inventory')).functions.map((each) => /^muster-(.+)-viewer$/.exec(each)?.[1]).find(Boolean);
    const client = await lab.client(LambdaClient);
    return connectViewer(
      { client: () => client, withTimeout: timeoutsOn(systemClock) },
      cluster ?? (await onlyCluster()),
    );
  }

  const lab = {
    layout,
    environment,
    ask: (method, input = null) => callLab(layout, method, input),
    /** Works whether or not the lab is up. */
    tryLab: (...args) => start('bin/muster', ['lab', ...args], { ...process.env, MUSTER_LAB: name }),
    lab: (...args) => must(lab.tryLab(...args)),
    try: async (program, args, input) => start(program, args, await environment(), input),
    run: (program, ...args) => must(lab.try(program, args)),
    aws: async (...args) => JSON.parse((await lab.run('aws', ...args, '--output', 'json')) || 'null'),
    get: async (...args) => JSON.parse(await lab.run('kubectl', 'get', ...args, '-o', 'json')),
    apply: (manifest) => must(lab.try('kubectl', ['apply', '-f', '-'], JSON.stringify(manifest))),
    /** An SDK client of the operator's. */
    async client(Kind) {
      const { endpoint, operatorKey } = await lab.ask('connection');
      const credentials = { accessKeyId: operatorKey, secretAccessKey: SECRET_KEY };
      return new Kind({ endpoint, credentials, requestHandler: { httpAgent: { keepAlive: false } } });
    },
    async onMachine(instanceId, script) {
      const { program, args } = enterCommand(await lab.ask('pidOf', { instanceId }), ['bash', '-euc', script]);
      return must(start(program, args, process.env));
    },
    /** These three return what `muster status`, `status --wait` and `explain` print as JSON. */
    status: async (cluster) => (await viewerOf(cluster)).status(),
    settled: (cluster) =>
      eventually(async () => {
        const status = await lab.status(cluster);
        expect(isSettledAndHealthy(status), notReadyReasons(status).join('; ')).toBe(true);
        return status;
      }),
    async explain(id) {
      const explanation = await (await viewerOf()).explain(id);
      expect(explanation, `the record of ${id}`).not.toBeNull();
      return explanation;
    },
    journal: () => readJournal(layout, 'start').next(),

    /** The checkout's cluster.yaml with changes, as a file. */
    config(changes, folder = layout.folder) {
      const file = join(folder, `${crypto.randomUUID()}.yaml`);
      writeFileSync(file, stringify(merge(parse(readFileSync(join(checkoutRoot, 'cluster.yaml'), 'utf8')), changes)));
      return file;
    },

    /** Concurrent tests must pass their context. */
    showJournalOnFailure(context = { onTestFailed }) {
      const reader = readJournal(layout, 'now');
      context.onTestFailed(async () => {
        const lines = (await reader.next()).filter(summaryOf).slice(-80);
        console.log(
          lines.map((line) => `${new Date(line.at).toISOString()} ${line.source} ${summaryOf(line)}`).join('\n'),
        );
      });
    },
  };
  return lab;
}

/** Kubernetes takes its own taints off a moment after a Node turns Ready. */
export function customTaints({ spec }) {
  return (spec.taints ?? []).filter(({ key }) => !key.startsWith('node.kubernetes.io/'));
}
