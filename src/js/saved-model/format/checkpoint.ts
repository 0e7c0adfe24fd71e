// Checkpoints: an index that gives the dtype, shape, offset and checksum of each tensor, and shards
// that hold the bytes.
import type { DType } from "../../index.js";
import type { ModelFile, ModelFiles } from "../files/files.js";
import { crc32c, masked } from "./crc.js";
import { dtypeOf, shapeOf, typeNumber } from "./dtypes.js";
import { checkLimit, damaged, LIMITS, parsing } from "./limits.js";
import { INDEX_FILE, shardFile } from "./paths.js";
import { bytesOf, decode, encode, type Message, text } from "./protobuf.js";
import { copySlice, sliceKey } from "./slices.js";
import { byteString, type Entry, readTable, writeTable } from "./table.js";
import {
  canRead,
  extentOf,
  isString,
  lengthsOf,
  numbersIn,
  partsIn,
  rawBytes,
  type RawTensor,
  stringsIn,
  widthOf,
} from "./values.js";

/** The entry that says which object each of the others belongs to. */
export const OBJECTS_KEY = "_CHECKPOINTABLE_OBJECT_GRAPH";
/** The attribute of an object that is a variable's value. */
export const VARIABLE_VALUE = "VARIABLE_VALUE";

type BundleEntry = Message<"BundleEntry">;
const tableKey = (key: string) => byteString(bytesOf(key));

/** The checksum that follows the lengths of strings, and that of their whole entry. */
function stringChecksums(strings: readonly Uint8Array[]): [lengths: number, whole: number] {
  const ofLengths = crc32c(rawBytes(Uint32Array.from(strings, (string) => string.length)));
  const start = crc32c(rawBytes(Uint32Array.of(masked(ofLengths))), ofLengths);
  return [masked(ofLengths), masked(strings.reduce((crc, string) => crc32c(string, crc), start))];
}

export class Checkpoint {
  readonly #files: ModelFiles;
  readonly #index: string;
  readonly #entries: Map<string, BundleEntry>;
  readonly #shardCount: number;
  readonly #shards = new Map<number, ModelFile>();
  readonly #seen = new Set<BundleEntry>();

  constructor(files: ModelFiles, index: Uint8Array) {
    this.#files = files;
    this.#index = files.describe(INDEX_FILE);
    const [first, ...entries] = parsing(this.#index, () => readTable(index));
    if (first?.[0] !== "") throw damaged(this.#index, "it has no header");
    const header = parsing(this.#index, () => decode("BundleHeader", first[1]));
    if (header.bigEndian) throw damaged(this.#index, "it comes from a big-endian machine");
    checkLimit(this.#index, header.shards, LIMITS.files, "shards");
    this.#shardCount = header.shards;
    this.#entries = parsing(
      this.#index,
      () => new Map(entries.map(([key, value]) => [key, decode("BundleEntry", value)])),
    );
  }

  static async open(files: ModelFiles): Promise<Checkpoint> {
    const checkpoint = await files.parse(INDEX_FILE, (index) => new Checkpoint(files, index));
    files.expect([...checkpoint.#entries.values()].reduce((sum, entry) => sum + entry.size, 0));
    return checkpoint;
  }

  has(key: string): boolean {
    return this.#entries.has(tableKey(key));
  }

  /** The dtype and shape of an entry, without reading it. */
  describe(key: string): Omit<RawTensor, "elements"> {
    const entry = this.#entry(tableKey(key), key);
    const { shape } = parsing(this.#index, () => extentOf(entry.shape));
    return { dtype: dtypeOf(entry.dtype) as DType, shape };
  }

  async read(key: string): Promise<RawTensor> {
    const entry = this.#entry(tableKey(key), key);
    const described = this.describe(key);
    const { count } = extentOf(entry.shape);
    checkLimit(`${key} in ${this.#index}`, count * widthOf(entry.dtype), LIMITS.bytes);
    if (entry.slices.length === 0) return { ...described, elements: await this.#read(entry, key) };

    // The tensor was cut into slices, each an entry of its own.
    const parts = [];
    for (const slice of entry.slices) {
      const part = this.#entry(sliceKey(tableKey(key), slice), `a slice of ${key}`);
      if (part.dtype !== entry.dtype) throw damaged(this.#index, `the slices of ${key} differ`);
      parts.push({ slice, elements: await this.#read(part, key) });
    }
    const length = count * partsIn(entry.dtype);
    if (parts.reduce((sum, part) => sum + part.elements.length, 0) !== length) {
      throw damaged(this.#index, `the slices of ${key} do not cover it`);
    }
    const kind = parts[0].elements.constructor as new (length: number) => RawTensor["elements"];
    const whole = { ...described, elements: new kind(length) };
    for (const part of parts)
      parsing(this.#index, () => copySlice(whole, part.slice, part.elements));
    return whole;
  }

  /** Every value that can be read, by its key. */
  async readAll(): Promise<Map<string, RawTensor>> {
    const values = new Map<string, RawTensor>();
    for (const [raw, entry] of this.#entries) {
      // The key of a slice starts with a zero.
      if (raw.startsWith("\0") || !canRead(entry.dtype)) continue;
      const key = text(Uint8Array.from(raw, (byte) => byte.charCodeAt(0)));
      values.set(key, await this.read(key));
    }
    return values;
  }

  /** The value of one of `objects`. `name` is for an error. */
  variable(object: Message<"CheckpointObject"> | undefined, name: string): Promise<RawTensor> {
    const key = object?.attributes.find(({ name }) => name === VARIABLE_VALUE)?.key;
    return this.read(key ?? `the variable ${name}`);
  }

  /** Checks the entries that have not been read. */
  async verifyRest(): Promise<void> {
    for (const [key, entry] of this.#entries) {
      const isWhole = entry.slices.length === 0 && canRead(entry.dtype);
      if (isWhole && !this.#seen.has(entry)) await this.#read(entry, key);
    }
  }

  /** The objects that the entries belong to. TensorFlow 1 does not record them. */
  async objects(): Promise<Message<"CheckpointObject">[] | undefined> {
    if (!this.has(OBJECTS_KEY)) return undefined;
    const { elements } = await this.read(OBJECTS_KEY);
    return parsing(this.#index, () => decode("CheckpointGraph", elements[0] as Uint8Array)).nodes;
  }

  #entry(key: string, what: string): BundleEntry {
    const entry = this.#entries.get(key);
    if (entry) return entry;
    throw damaged(this.#index, `it has no value for ${what}, so it may be another model's`);
  }

  async #read(entry: BundleEntry, key: string): Promise<RawTensor["elements"]> {
    this.#seen.add(entry);
    const { shard, offset, size, dtype } = entry;
    const { count } = parsing(this.#index, () => extentOf(entry.shape));
    const fits = isString(dtype) ? size >= count : size === count * widthOf(dtype);
    if (!fits || offset < 0 || shard < 0 || shard >= this.#shardCount) {
      throw damaged(this.#index, `the size or place of ${key} is impossible`);
    }
    checkLimit(`${key} in ${this.#index}`, size, LIMITS.bytes);

    const path = shardFile(shard, this.#shardCount);
    const name = this.#files.describe(path);
    const file = this.#shards.get(shard) ?? (await this.#files.require(path));
    this.#shards.set(shard, file);
    if (offset + size > file.size) {
      const cause = `it is truncated: it has ${file.size} bytes, and ${key} ends at ${offset + size}`;
      throw await this.#files.blame(path, file, damaged(name, cause));
    }
    const bytes = await file.read(offset, size);
    const strings = isString(dtype) && parsing(name, () => stringsIn(bytes, count, 4));
    if ((strings ? stringChecksums(strings)[1] : masked(crc32c(bytes))) !== entry.checksum) {
      throw await this.#files.blame(path, file, damaged(name, `${key} has the wrong checksum`));
    }
    return strings || numbersIn(dtype, bytes);
  }
}

function entryBytes({ elements }: RawTensor): { bytes: Uint8Array; checksum: number } {
  if (!Array.isArray(elements)) {
    return { bytes: rawBytes(elements), checksum: masked(crc32c(rawBytes(elements))) };
  }
  const [ofLengths, checksum] = stringChecksums(elements);
  const writer = lengthsOf(elements).fixed32(ofLengths);
  for (const string of elements) writer.raw(string);
  return { bytes: writer.finish(), checksum };
}

/** The files of a checkpoint with one shard, by their paths. */
export function writeCheckpoint(tensors: Map<string, RawTensor>): [string, Uint8Array][] {
  const index: Entry[] = [["", encode("BundleHeader", { shards: 1, version: { producer: 1 } })]];
  let end = 0;
  const parts = Array.from(tensors, ([key, stored]) => {
    const { bytes, checksum } = entryBytes(stored);
    const type = { dtype: typeNumber(stored.dtype), shape: shapeOf(stored.shape) };
    const location = { offset: end, size: bytes.length, checksum };
    index.push([tableKey(key), encode("BundleEntry", { ...type, ...location })]);
    end += bytes.length;
    return { bytes, offset: location.offset };
  });
  const shard = new Uint8Array(end);
  for (const { bytes, offset } of parts) shard.set(bytes, offset);
  return [
    [INDEX_FILE, writeTable(index)],
    [shardFile(0, 1), shard],
  ];
}
