// HDF5 files, by jsfive, which is imported when the first is opened.
import type { Dataset, Group } from "jsfive";
import { DefunError } from "../../index.js";
import {
  headText,
  LIMITS,
  Malformed,
  numbersIn,
  typeNumber,
  viewOf,
} from "../../saved-model/internal.js";
import type { Stored } from "./weights.js";

export const HDF5_START = /^\x89HDF\r\n/;

/** jsfive refuses bad bytes with errors of any class, and with strings. */
function reading<T>(read: () => T): T {
  try {
    return read();
  } catch (error) {
    if (error instanceof DefunError || error instanceof Malformed) throw error;
    throw new Malformed(`its HDF5 structure cannot be read: ${(error as Error).message ?? error}`);
  }
}

/** jsfive prints the name of an attribute that it cannot read, which in a damaged file is any bytes. */
function quietly<T>(read: () => T): T {
  const { warn } = console;
  Reflect.set(console, "warn", () => {});
  try {
    return read();
  } finally {
    Reflect.set(console, "warn", warn);
  }
}

/** Keras writes names in UTF-8 and calls them ASCII, so jsfive gives a character for each byte. */
function asUtf8(text: string): string {
  if (!/[^ -~\s]/.test(text)) return text;
  const characters = new TextDecoder("ascii").decode(Uint8Array.from(Array(256).keys()));
  const bytes = Uint8Array.from(text, (character) => characters.indexOf(character));
  const decoded = new TextDecoder().decode(bytes);
  return decoded.includes("\ufffd") ? text : decoded;
}

const FLOATS = new Map([
  ["<f2", "float16"],
  ["<f4", "float32"],
  ["<f8", "float64"],
]);
const [LAYOUT_MESSAGE, CONTIGUOUS] = [8, 1];

/**
 * jsfive gives a plain array, which is slow, and cannot hold the largest kernels. So floats that lie in
 * one piece, as all of Keras's do, are read from where it says that they are.
 */
function elementsOf(dataset: Dataset, bytes: Uint8Array, count: number) {
  const { _dataobjects: header, dtype } = dataset;
  const message = header.find_msg_type(LAYOUT_MESSAGE)[0].get("offset_to_message");
  const [, , layout, at] = header._get_data_message_properties(message);
  if (count === 0 || layout !== CONTIGUOUS || !FLOATS.has(dtype)) {
    if (/^[<>|][fiu]\d$/.test(dtype)) return Float64Array.from(dataset.value);
    throw new Malformed(`${dataset.name} holds no numbers`);
  }
  const start = Number(viewOf(bytes).getBigUint64(at, true));
  const end = start + count * Number(dtype[2]);
  if (end > bytes.length) throw new Malformed(`${dataset.name} goes past the end of the file`);
  return numbersIn(typeNumber(FLOATS.get(dtype)!), bytes.subarray(start, end));
}

/** The superblock has the length of the file, which jsfive does not look at. */
function checkLength(bytes: Uint8Array): void {
  const version = bytes[8];
  const length = viewOf(bytes).getBigUint64(version === 0 ? 40 : 28, true);
  if (bytes.length < length) throw new Malformed(`it has ${bytes.length} of its ${length} bytes`);
}

/** A group, which is HDF5's folder. */
export class Hdf5Group {
  readonly #group: Group;
  readonly #bytes: Uint8Array;

  private constructor(group: Group, bytes: Uint8Array) {
    this.#group = group;
    this.#bytes = bytes;
  }

  /** Gives the function from a file's bytes to its root. */
  static async opener(): Promise<(bytes: Uint8Array) => Hdf5Group> {
    const { File } = await import("jsfive");
    return (given) => {
      const bytes = given.byteLength === given.buffer.byteLength ? given : new Uint8Array(given);
      return reading(() => {
        if (HDF5_START.test(headText(bytes))) checkLength(bytes);
        return new Hdf5Group(new File(bytes.buffer), bytes);
      });
    };
  }

  has(name: string): boolean {
    return reading(() => this.#group.keys.includes(name));
  }

  /** Strings of a fixed length are padded with zeros. */
  texts(attribute: string): string[] | undefined {
    const value = reading(() => quietly(() => this.#group.attrs[attribute]));
    return value == null
      ? undefined
      : [value].flat().map((text) => asUtf8(String(text).replace(/\0+$/, "")));
  }

  /** A list that is too long for one attribute is in several, which are numbered. */
  list(attribute: string): string[] {
    const parts = [this.texts(attribute) ?? []];
    for (let next: string[] | undefined; (next = this.texts(attribute + (parts.length - 1))); )
      parts.push(next);
    return parts.flat();
  }

  group(path: string): Hdf5Group {
    return new Hdf5Group(
      reading(() => this.#group.get(path) as Group),
      this.#bytes,
    );
  }

  dataset(path: string): Stored {
    return reading(() => this.#stored(path, this.#group.get(path) as Dataset));
  }

  #stored(name: string, dataset: Dataset): Stored {
    const shape = [...dataset.shape];
    const count = shape.reduce((a, b) => a * b, 1);
    // Deflate packs no more than a thousand to one.
    if (count > 1000 * this.#bytes.length) throw new Malformed(`${name} is larger than the file`);
    return { name, shape, read: () => reading(() => elementsOf(dataset, this.#bytes, count)) };
  }

  /** All the datasets below it, by their paths. */
  datasets(): Map<string, Stored> {
    const found = new Map<string, Stored>();
    const pending: [string, Group][] = [["", this.#group]];
    reading(() => {
      for (const [prefix, group] of pending) {
        // Links may lead in a circle.
        if (pending.length > this.#bytes.length / 32 || prefix.split("/").length > LIMITS.nesting)
          throw new Malformed("its groups have no end");
        for (const key of group.keys) {
          const item = group.get(key);
          if ("shape" in item) found.set(prefix + key, this.#stored(prefix + key, item));
          else pending.push([`${prefix}${key}/`, item]);
        }
      }
    });
    return found;
  }
}
