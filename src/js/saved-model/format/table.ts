// The sorted table, in LevelDB's layout, that is a checkpoint's index. It is a run of blocks of
// entries, then a block that points at those, then a footer that points at that block. Each key is
// stored as what it adds to the one before. Keys are byte strings here: one character for a byte.
import { BinaryReader, BinaryWriter } from "@bufbuild/protobuf/wire";
import { snappyUncompress } from "hysnappy";
import { crc32c, masked } from "./crc.js";
import { checkLimit, decoding, LIMITS, Malformed } from "./limits.js";
import { viewOf } from "./protobuf.js";

export type Entry = readonly [key: string, value: Uint8Array];

const MAGIC = 0xdb4775248b80fb57n;
const FOOTER_BYTES = 48;
/** After a block come a byte for its compression and its checksum. */
const TRAILER_BYTES = 5;
/** Every so many keys one is stored whole, for readers that search. */
const RESTART_INTERVAL = 16;
const ENTRIES_PER_BLOCK = 512;
const SNAPPY = 1;
/** The most that Snappy makes of a byte: three of them copy up to 64. */
const MOST_EXPANSION = 22;

export function byteString(bytes: Uint8Array): string {
  let string = "";
  for (let i = 0; i < bytes.length; i++) string += String.fromCharCode(bytes[i]);
  return string;
}

export const fromByteString = (string: string): Uint8Array =>
  Uint8Array.from(string, (character) => character.charCodeAt(0));

/** Reads the blocks of one table. */
class Blocks {
  #uncompressedBytes = 0;

  constructor(readonly file: Uint8Array) {}

  #uncompress(block: Uint8Array): Uint8Array {
    const length = decoding(() => new BinaryReader(block).uint32());
    if (length > MOST_EXPANSION * block.length) throw new Malformed("a block has the wrong length");
    this.#uncompressedBytes += length;
    const what = "a checkpoint's index, uncompressed,";
    checkLimit(what, this.#uncompressedBytes, LIMITS.indexBytes, "bytes or more");
    return decoding(() => snappyUncompress(block, length));
  }

  /** The entries of the block that `handle` points at. It must not start before `from`. */
  read(handle: BinaryReader, from: number) {
    const { file } = this;
    const [start, length] = decoding(() => [handle.uint64(), handle.uint64()].map(Number));
    const end = start + length;
    if (start < from || end + TRAILER_BYTES > file.length) {
      throw new Malformed("a block is out of place");
    }
    if (masked(crc32c(file.subarray(start, end + 1))) !== viewOf(file).getUint32(end + 1, true)) {
      throw new Malformed("a block has the wrong checksum");
    }
    if (file[end] > SNAPPY) throw new Malformed("a block is compressed in an unknown way");
    const block = file.subarray(start, end);
    return { entries: entriesIn(file[end] === SNAPPY ? this.#uncompress(block) : block), end };
  }
}

function entriesIn(block: Uint8Array): Entry[] {
  const restarts = block.length < 4 ? 0 : viewOf(block).getUint32(block.length - 4, true);
  const stop = block.length - 4 * (restarts + 1);
  if (stop < 0) throw new Malformed("a block has more restarts than bytes");

  const reader = new BinaryReader(block.subarray(0, stop));
  const take = (length: number) => {
    if (reader.pos + length > reader.len) throw new Malformed("an entry runs past its block");
    reader.pos += length;
    return block.subarray(reader.pos - length, reader.pos);
  };
  const entries: Entry[] = [];
  let keyBytes = 0;
  for (let key = ""; reader.pos < reader.len; ) {
    const [shared, added, size] = decoding(() => [
      reader.uint32(),
      reader.uint32(),
      reader.uint32(),
    ]);
    keyBytes += shared + added;
    if (shared > key.length || keyBytes > Math.min(LIMITS.bytes, RESTART_INTERVAL * reader.len)) {
      throw new Malformed("a key is too long");
    }
    key = key.slice(0, shared) + byteString(take(added));
    entries.push([key, take(size)]);
  }
  return entries;
}

/** Throws `Malformed`. */
export function readTable(file: Uint8Array): Entry[] {
  if (file.length < FOOTER_BYTES || viewOf(file).getBigUint64(file.length - 8, true) !== MAGIC) {
    throw new Malformed("it does not end as a checkpoint's index does");
  }
  const footer = new BinaryReader(file.subarray(-FOOTER_BYTES));
  const blocks = new Blocks(file);
  blocks.read(footer, 0);
  let from = 0;
  return blocks.read(footer, 0).entries.flatMap(([, handle]) => {
    const block = blocks.read(new BinaryReader(handle), from);
    from = block.end;
    return block.entries;
  });
}

function blockOf(entries: readonly Entry[], restartInterval: number): Uint8Array {
  const writer = new BinaryWriter();
  const restarts = [0];
  let offset = 0;
  entries.forEach(([key, value], i) => {
    let shared = 0;
    if (i % restartInterval > 0) {
      while (shared < key.length && key[shared] === entries[i - 1][0][shared]) shared++;
    } else if (i > 0) {
      restarts.push(offset);
    }
    const added = Uint8Array.from(key.slice(shared), (character) => character.charCodeAt(0));
    const sizes = new BinaryWriter().uint32(shared).uint32(added.length).uint32(value.length);
    const entry = sizes.raw(added).raw(value).finish();
    writer.raw(entry);
    offset += entry.length;
  });
  for (const restart of restarts) writer.fixed32(restart);
  return writer.fixed32(restarts.length).finish();
}

/** The keys must differ. */
export function writeTable(entries: readonly Entry[]): Uint8Array {
  const file = new BinaryWriter();
  let offset = 0;
  /** Gives the block's handle. */
  const append = (block: Uint8Array) => {
    const compression = Uint8Array.of(0);
    file
      .raw(block)
      .raw(compression)
      .fixed32(masked(crc32c(compression, crc32c(block))));
    const handle = new BinaryWriter().uint64(offset).uint64(block.length).finish();
    offset += block.length + TRAILER_BYTES;
    return handle;
  };

  const sorted = [...entries].sort(([a], [b]) => (a < b ? -1 : 1));
  const index: Entry[] = [];
  for (let i = 0; i < sorted.length; i += ENTRIES_PER_BLOCK) {
    const block = sorted.slice(i, i + ENTRIES_PER_BLOCK);
    index.push([block[block.length - 1][0], append(blockOf(block, RESTART_INTERVAL))]);
  }
  const handles = new Uint8Array(FOOTER_BYTES - 8);
  handles.set([...append(blockOf([], 1)), ...append(blockOf(index, 1))]);
  return file.raw(handles).fixed64(MAGIC).finish();
}
