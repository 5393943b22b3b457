/** Reads one field of a protocol buffer, which is all that a snapshot's stream needs. */

const VARINT = 0;
const LENGTH_DELIMITED = 2;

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
