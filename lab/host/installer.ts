/** Installs the Kubernetes that a stack asks for. It stays on the host's network, as the daemon has no route out. */
import { createInterface } from 'node:readline';
import { describeError } from '../../shared/core/errors.ts';
import { layoutOf } from '../daemon/layout.ts';
import type { ReleaseRequest, ReleaseResponse } from '../daemon/protocol.ts';
import { ensureImage } from '../machines/image.ts';
import { openJournal } from '../services/journal.ts';
import { ensureKubernetes } from '../tools/toolchain.ts';

const [name, depth] = process.argv.slice(2);
const journal = openJournal(layoutOf(name).journal);
const progress = (message: string): void => journal.write('install', message);

async function install({ version, mirror, etcd }: ReleaseRequest): Promise<ReleaseResponse> {
  const programs = await ensureKubernetes(version, progress, mirror);
  return { programs, image: depth === 'full' ? await ensureImage(version, progress, mirror, etcd) : undefined };
}

// It leads a process group of its own, with whatever it is running.
const requests = createInterface(process.stdin).on('close', () => process.kill(0, 'SIGKILL'));
for await (const line of requests) {
  console.log(JSON.stringify(await install(JSON.parse(line)).catch((error) => ({ error: describeError(error) }))));
}
