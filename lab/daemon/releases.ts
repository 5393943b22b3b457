/** Machines can pull nothing, so the lab gets a cluster's Kubernetes ready as its spec is deployed. */
import { Socket } from 'node:net';
import { createInterface } from 'node:readline';
import { SPEC_RESOURCE } from '../../shared/api/custom-resources.ts';
import { DEFAULTS } from '../../shared/spec/defaults.ts';
import type { ResolvedSettings } from '../../shared/spec/spec.ts';
import { GATEWAY_ADDRESS } from '../machines/fabric.ts';
import type { MachineImage } from '../machines/image-layout.ts';
import type { Downloads } from '../services/downloads.ts';
import type { Operation } from '../stack/resource-type.ts';
import type { Properties } from '../stack/template.ts';
import type { ReleaseRequest, ReleaseResponse } from './protocol.ts';

/** The installer's input and output, which the daemon inherits. */
const [REQUESTS, RESPONSES] = [4, 5];

/** `images` are by stack name. A stack keeps the one that it was created with. */
export function releaseInstaller(
  downloads: Downloads,
  images: Map<string, MachineImage>,
): (properties: Properties, operation: Operation) => Promise<void> {
  const requests = new Socket({ fd: REQUESTS, readable: false });
  const answers = createInterface(new Socket({ fd: RESPONSES, writable: false }))[Symbol.asyncIterator]();
  const known = new Set<string>();

  return async ({ Settings }, { type, stack }) => {
    if (type !== SPEC_RESOURCE) return;
    const request = requestFor(JSON.parse(String(Settings)));
    requests.write(`${JSON.stringify(request)}\n`);
    const answer: ReleaseResponse = JSON.parse(
      (await answers.next()).value ?? '{"error":"the lab\'s installer has ended"}',
    );
    if ('error' in answer) throw new Error(answer.error);
    downloads.releases.set(request.version, answer.programs);
    if (!answer.image) return;
    downloads.images.set(answer.image.layer, answer.image);
    if (!known.has(stack.id)) images.set(stack.name, answer.image);
    known.add(stack.id);
  };
}

function requestFor({ kubernetesVersion, nodeSettings, etcdVersion, etcdMirror }: ResolvedSettings): ReleaseRequest {
  return {
    version: kubernetesVersion,
    mirror: upstreamMirror(nodeSettings.artifactMirror, DEFAULTS.artifactMirror),
    etcd: { version: etcdVersion, mirror: upstreamMirror(etcdMirror, DEFAULTS.etcdMirror) },
  };
}

/** The lab's own mirrors are filled from the default ones. */
function upstreamMirror(mirror: string | undefined, byDefault: string): string {
  return mirror === undefined || mirror.includes(GATEWAY_ADDRESS) ? byDefault : mirror;
}
