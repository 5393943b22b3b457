/** Stands in for registry.k8s.io, so that a machine can run the containers of a version that its image does not have. */
import { createReadStream } from 'node:fs';
import { readFile, stat } from 'node:fs/promises';
import { createServer, type Server } from 'node:http';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import type { MachineImage } from './image-layout.ts';

export const REGISTRY_PORT = 5001;

interface Content {
  readonly file: string;
  readonly size: number;
  readonly digest: string;
  readonly type: string;
}

/** Serves pulls from the stores of these machine images, to which more may be added. */
export function registryServer(offered: ReadonlyMap<string, MachineImage>): Server {
  return createServer(async ({ method, url = '' }, response) => {
    const [, repository, reference] = /^\/v2\/(.+)\/(?:manifests|blobs)\/([\w.:-]+)(?:\?|$)/.exec(url) ?? [];
    const found = await Promise.all([...offered.values()].map((image) => find(image, repository, reference)));
    const content = found.find(Boolean);
    if (!content) return void response.writeHead(404).end();
    const { file, size, digest, type } = content;
    response.writeHead(200, { 'content-type': type, 'content-length': size, 'docker-content-digest': digest });
    // A machine may be switched off halfway.
    if (method === 'GET') await pipeline(createReadStream(file), response).catch(() => undefined);
    else response.end();
  });
}

async function find(image: MachineImage, repository = '', reference = ''): Promise<Content | undefined> {
  const listed = (await readFile(image.images, 'utf8')).split('\n').map((line) => line.split(' '));
  const [, type = 'application/octet-stream', digest = reference] =
    listed.find(
      ([name, , manifest]) => name === `registry.k8s.io/${repository}:${reference}` || manifest === reference,
    ) ?? [];
  if (!/^sha256:\w+$/.test(digest)) return undefined;
  const file = join(image.containerd, 'io.containerd.content.v1.content/blobs', ...digest.split(':'));
  const size = (await stat(file).catch(() => undefined))?.size;
  return size === undefined ? undefined : { file, size, digest, type };
}
