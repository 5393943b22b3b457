import { createHash } from 'node:crypto';

export type Content = AsyncIterable<Uint8Array>;

const TRAILER_BYTES = 32;
/** A database is a multiple of this size. etcd's own restore detects the trailer in the same way. */
const PAGE_MULTIPLE = 512;

export class CorruptSnapshot extends Error {}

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
