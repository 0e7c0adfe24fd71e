// Cyclic redundancy checks: CRC-32C for checkpoints, and CRC-32 for zips.

type Crc = (bytes: Uint8Array, previous?: number) => number;

/** Table k gives the effect of a byte that has k more bytes after it. */
function tablesFor(polynomial: number): Int32Array {
  const tables = new Int32Array(8 * 256);
  for (let byte = 0; byte < 256; byte++) {
    let crc = byte;
    for (let bit = 0; bit < 8; bit++) crc = crc & 1 ? (crc >>> 1) ^ polynomial : crc >>> 1;
    tables[byte] = crc;
  }
  for (let i = 256; i < tables.length; i++) {
    tables[i] = (tables[i - 256] >>> 8) ^ tables[tables[i - 256] & 255];
  }
  return tables;
}

/** Eight bytes at a time. It is a function of its own so that the engine compiles it just once. */
function updateByWords(t: Int32Array, words: Int32Array, start: number): number {
  let crc = start | 0;
  for (let i = 0; i < words.length; i += 2) {
    const low = words[i] ^ crc;
    const high = words[i + 1];
    crc =
      t[1792 + (low & 255)] ^
      t[1536 + ((low >>> 8) & 255)] ^
      t[1280 + ((low >>> 16) & 255)] ^
      t[1024 + (low >>> 24)] ^
      t[768 + (high & 255)] ^
      t[512 + ((high >>> 8) & 255)] ^
      t[256 + ((high >>> 16) & 255)] ^
      t[high >>> 24];
  }
  return crc;
}

function updateByBytes(t: Int32Array, bytes: Uint8Array, start: number): number {
  let crc = start;
  for (let i = 0; i < bytes.length; i++) crc = (crc >>> 8) ^ t[(crc ^ bytes[i]) & 255];
  return crc;
}

function update(t: Int32Array, bytes: Uint8Array, previous: number): number {
  const head = -bytes.byteOffset & 3;
  const count = Math.floor((bytes.length - head) / 8) * 2;
  if (count <= 0) return ~updateByBytes(t, bytes, ~previous) >>> 0;
  const words = new Int32Array(bytes.buffer, bytes.byteOffset + head, count);
  const crc = updateByWords(t, words, updateByBytes(t, bytes.subarray(0, head), ~previous));
  return ~updateByBytes(t, bytes.subarray(head + 4 * count), crc) >>> 0;
}

function crcOf(polynomial: number): Crc {
  let tables: Int32Array | undefined;
  return (bytes, previous = 0) => update((tables ??= tablesFor(polynomial)), bytes, previous);
}

export const crc32c = crcOf(0x82f63b78);
export const crc32 = crcOf(0xedb88320);

/** A checkpoint stores each checksum masked, since it also takes checksums of checksums. */
export const masked = (crc: number): number => (((crc >>> 15) | (crc << 17)) + 0xa282ead8) >>> 0;
