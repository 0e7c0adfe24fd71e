// What a model may ask for. A size that a file declares is checked before anything is allocated.
import { DefunError } from "../../index.js";

const GIB = 2 ** 30;

export const LIMITS = {
  /** Bytes of one file that is held in memory whole, and of one variable. */
  bytes: 2 * GIB - 1,
  /** Bytes of a graph in JSON or in text. */
  textBytes: GIB / 4,
  /** Bytes of a constant that is written as one value and a shape. */
  repeatedBytes: GIB / 4,
  /** Bytes of a checkpoint's index, once its blocks are uncompressed. */
  indexBytes: GIB / 4,
  /** Files in a dropped folder or a zip, and shards of a checkpoint. */
  files: 10_000,
  /** Messages within messages, and functions that call functions. */
  nesting: 200,
  /** Pixels of an image, in all of its frames. */
  pixels: 2 ** 27,
  /** Samples of a sound, in all of its channels. */
  samples: 2 ** 27,
  /** Passes that a progressive JPEG makes over its pixels. */
  scans: 500,
  /** Nodes in one function and all the functions that it calls. */
  nodes: 1_000_000,
  /** Outputs or nodes that one attribute, such as `num_partitions`, may ask for. */
  parts: 10_000,
  /** Elements of a result that a hosted op makes one by one. */
  hostedElements: 2 ** 25,
  /** Bytes of a result of a hosted op on strings. */
  hostedBytes: GIB,
  /** Bytes of a regular expression, and instructions that it compiles to. */
  patternSize: 200_000,
};

export function checkLimit(what: string, amount: number, limit: number, unit = "bytes"): void {
  if (amount <= limit) return;
  const [asked, allowed] = [amount, limit].map((n) => n.toLocaleString("en"));
  throw new DefunError(
    "ResourceExhausted",
    `${what} has ${asked} ${unit}; the limit is ${allowed}`,
  );
}

/** The error for a file whose bytes are not what they should be. */
export const damaged = (file: string, cause: string): DefunError =>
  new DefunError(
    "DataLoss",
    `${file} is damaged: ${cause}. Copy or download the model again, or save it anew.`,
  );

/** What is wrong with some bytes, said by code that does not know which file they came from. */
export class Malformed extends Error {}

/** Runs `parse`, and blames `file` if that finds it malformed. Any other error is not the file's. */
export function parsing<T>(file: string, parse: () => T): T {
  try {
    return parse();
  } catch (error) {
    if (!(error instanceof Malformed)) throw error;
    throw damaged(file, `it is truncated or corrupt (${error.message})`);
  }
}

/**
 * Runs a decoder of the protobuf or zip library, which refuse bad bytes with errors of any class.
 * `decode` must only read bytes: it must not call the core.
 */
export function decoding<T>(decode: () => T): T {
  try {
    return decode();
  } catch (error) {
    throw error instanceof DefunError ? error : new Malformed((error as Error).message);
  }
}
