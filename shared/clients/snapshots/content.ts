import { createHash } from 'node:crypto';
import { pipeline, type Transform } from 'node:stream';
import { constants, createGunzip, createGzip } from 'node:zlib';

export type Content = AsyncIterable<Uint8Array>;

const TRAILER_BYTES = 32;
/** A database is a multiple of this size. etcd's own restore detects the trailer in the same way. */
const PAGE_MULTIPLE = 512;

/** Each chunk is a trip to another thread, and zlib's default is 16 KB. */
const chunkSize = 2 ** 18;

export class CorruptSnapshot extends Error {}

/** An error of either stream reaches whoever reads the result. */
function through(content: Content, transform: Transform): Content {
  return pipeline(content, transform, () => undefined);
}

/** At the fastest level, since etcd can reuse no free page for as long as it is sending. */
export function compressed(content: Content): Content {
  return through(content, createGzip({ level: constants.Z_BEST_SPEED, chunkSize }));
}

export async function* decompressed(content: Content): Content {
  try {
    yield* through(content, createGunzip({ chunkSize }));
  } catch (error) {
    const { code = '' } = error as NodeJS.ErrnoException;
    if (!['Z_DATA_ERROR', 'Z_BUF_ERROR'].includes(code)) throw error;
    throw new CorruptSnapshot('the snapshot cannot be decompressed', { cause: error });
  }
}

/** Streams a snapshot through, and throws at the end unless its trailer is the SHA-256 of the bytes before it. */
export async function* verified(content: Content): AsyncGenerator<Uint8Array> {
  const hash = createHash('sha256');
  let tail = Buffer.alloc(0);
  let bytes = 0;
  for await (const chunk of content) {
    const head = chunk.subarray(0, Math.max(0, chunk.length - TRAILER_BYTES));
    const candidates = Buffer.concat([tail, chunk.subarray(head.length)]);
    hash.update(candidates.subarray(0, -TRAILER_BYTES)).update(head);
    tail = candidates.subarray(-TRAILER_BYTES);
    bytes += chunk.length;
    yield chunk;
  }
  if (bytes < PAGE_MULTIPLE || bytes % PAGE_MULTIPLE !== TRAILER_BYTES) {
    throw new CorruptSnapshot(`the snapshot ends after ${bytes} bytes, without its checksum`);
  }
  if (!hash.digest().equals(tail)) throw new CorruptSnapshot('the snapshot does not match its checksum');
}
