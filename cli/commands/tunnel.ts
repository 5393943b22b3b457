import type { ChildProcess } from 'node:child_process';
import { once } from 'node:events';
import { createServer } from 'node:net';
import { Command, InvalidArgumentError, Option } from 'commander';
import type { NodeStatus, Status } from '../../shared/api/viewer.ts';
import { CONTROL_PLANE_GROUP } from '../../shared/core/names.ts';
import { type CommonOptions, clusterOption } from '../arguments.ts';
import { openCluster } from '../cluster.ts';
import { startSession } from '../session.ts';

const DEFAULT_PORT = 16443;
const HAS_PROCESS_GROUPS = process.platform !== 'win32';

export function portOption(): Option {
  return new Option('--port <number>', "the tunnel's port on this machine").default(DEFAULT_PORT).argParser((text) => {
    if (/^[1-9]\d*$/.test(text) && Number(text) <= 65535) return Number(text);
    throw new InvalidArgumentError('Write a port from 1 to 65535.');
  });
}

export const tunnelCommand = new Command('tunnel')
  .description('forward a local port to the API through Session Manager, until interrupted')
  .addOption(clusterOption())
  .addOption(portOption())
  .action(async ({ cluster: named, port }: CommonOptions & { readonly port: number }) => {
    await requireFreePort(port);
    const cluster = await openCluster(named);
    const { name, region, access } = cluster;
    const [{ tunnelDocument }, status] = await Promise.all([access.describe(), cluster.status()]);
    const target = chooseTarget(status);
    console.error(`Through ${target}. For kubectl: muster kubeconfig --cluster ${name} --via tunnel --port ${port}`);
    const session = { region: await region(), target, document: tunnelDocument, parameters: `localPortNumber=${port}` };
    // In a process group of its own, because the aws command does not pass a signal on to its plugin.
    const child = await startSession(session, {
      stdio: ['ignore', 'inherit', 'inherit'],
      detached: HAS_PROCESS_GROUPS,
    });
    process.exitCode = await untilEnded(child);
  });

/** Prefers a control-plane node that is a healthy voter, then Ready, then not cordoned, then current. */
export function chooseTarget({ nodes, etcd }: Pick<Status, 'nodes' | 'etcd'>): string {
  const isVoter = (id: string): boolean => etcd.some((each) => each.name === id && each.isHealthy && !each.isLearner);
  const penalty = ({ id, node, isCordoned, isOutdated }: NodeStatus): number =>
    [!isVoter(id), node !== 'Ready', isCordoned, isOutdated].reduce((sum, isBad) => sum * 2 + Number(isBad), 0);
  const [best] = nodes
    .filter(({ group, state }) => group === CONTROL_PLANE_GROUP && state === 'InService')
    .sort((one, other) => penalty(one) - penalty(other));
  if (!best) throw new Error('no control-plane node is in service: "muster status" says why');
  return best.id;
}

async function requireFreePort(port: number): Promise<void> {
  const server = createServer().listen(port, '127.0.0.1');
  await once(server, 'listening').catch(() => {
    throw new Error(`port ${port} is in use or reserved: choose another with --port`);
  });
  await once(server.close(), 'close');
}

async function untilEnded(child: ChildProcess): Promise<number> {
  if (HAS_PROCESS_GROUPS) {
    // The plugin ends its session on SIGINT.
    for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP'])
      process.on(signal, () => process.kill(-Number(child.pid), 'SIGINT'));
  }
  const [code] = await once(child, 'exit');
  return code ?? 0;
}
