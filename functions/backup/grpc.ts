/** As much of gRPC's framing and of protocol buffers as it takes to read one field from a stream of messages. */

/** A byte that says whether the message is compressed, which none is unless asked, and four of length. */
const PREFIX_BYTES = 5;
const VARINT = 0;
const LENGTH_DELIMITED = 2;

export const EMPTY_MESSAGE = Buffer.alloc(PREFIX_BYTES);

/** Reads nothing ahead. An unfinished last message is left out. */
export async function* readMessages(chunks: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
  let rest: Buffer = Buffer.alloc(0);
  for await (const chunk of chunks) {
    rest = rest.length === 0 ? chunk : Buffer.concat([rest, chunk]);
    while (rest.length >= PREFIX_BYTES) {
      const end = PREFIX_BYTES + rest.readUInt32BE(1);
      if (rest.length < end) break;
      yield rest.subarray(PREFIX_BYTES, end);
      rest = rest.subarray(end);
    }
  }
}

/** Empty when the message has no such field, as protocol buffers have it. */
export function bytesField(message: Buffer, field: number): Buffer {
  let at = 0;
  function varint(): number {
    let value = 0;
    for (let weight = 1; ; weight *= 128) {
      const byte = message.readUInt8(at++);
      value += (byte % 128) * weight;
      if (byte < 128) return value;
    }
  }

  while (at < message.length) {
    const tag = varint();
    const type = tag % 8;
    if (type !== VARINT && type !== LENGTH_DELIMITED) throw new Error(`a message has the unexpected wire type ${type}`);
    const valueOrLength = varint();
    if (type === VARINT) continue;
    if (tag >> 3 === field) return message.subarray(at, at + valueOrLength);
    at += valueOrLength;
  }
  return Buffer.alloc(0);
}
