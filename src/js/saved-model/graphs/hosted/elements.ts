// Reading and making the tensors of hosted ops, within the limits.
import { type DType, Spec, type Tensor } from "../../../index.js";
import {
  CODES,
  type Dims,
  EagerTensor,
  invalid,
  PackedStrings,
  sizeOf,
} from "../../../internal.js";
import { checkLimit, LIMITS } from "../../format/limits.js";
import type { RawTensor } from "../../format/values.js";
import type { HostedNode } from "./hosted-op.js";

/** A string is its bytes. */
export type Element = number | bigint | Uint8Array;

/** In `dims`, -1 is any size. */
export const specWith = (dtype: DType, dims: Dims = null): Spec => new Spec(CODES[dtype], dims);

export const stringsOf = (x: RawTensor) => x.elements as Uint8Array[];
export const elementsOf = (x: RawTensor): Element[] => Array.from<Element>(x.elements);
export const integersOf = (x: RawTensor): number[] =>
  Array.from<Element, number>(x.elements, Number);

export const checkCount = (count: number): void =>
  checkLimit("a result", count, LIMITS.hostedElements, "elements");

const ARRAYS = { float32: Float32Array, float64: Float64Array, int32: Int32Array };

/** A tensor of `items`, by default a vector. */
export function rawTensor(
  dtype: DType,
  items: readonly Element[],
  shape: readonly number[] = [items.length],
): RawTensor {
  if (dtype === "string") return { dtype, shape, elements: items as Uint8Array[] };
  if (dtype === "int64")
    return { dtype, shape, elements: BigInt64Array.from(items as number[], BigInt) };
  const kind = ARRAYS[dtype as keyof typeof ARRAYS] ?? Uint8Array;
  return { dtype, shape, elements: new kind(items as number[]) };
}

/** A tensor with each of `rows` at the start of one of its rows, and `filler` after it. */
export function padded(
  dtype: DType,
  rows: readonly (readonly Element[])[],
  shape: readonly number[],
  filler: Element,
): RawTensor {
  checkCount(sizeOf(shape));
  const items = new Array<Element>(sizeOf(shape)).fill(filler);
  const width = items.length / rows.length;
  for (const [i, row] of rows.entries()) {
    for (let j = 0; j < row.length; j++) items[i * width + j] = row[j];
  }
  return rawTensor(dtype, items, shape);
}

export const longest = (rows: readonly { length: number }[]): number =>
  rows.reduce((most, { length }) => Math.max(most, length), 0);

/** Where each row starts among the items of all, and where the last ends. */
export function rowSplits(dtype: DType, rows: readonly { length: number }[]): RawTensor {
  let end = 0;
  return rawTensor(dtype, [0, ...rows.map(({ length }) => (end += length))]);
}

/** The rows of a ragged tensor. */
export function raggedRows<T>(values: readonly T[], splits: RawTensor): T[][] {
  const ends = integersOf(splits);
  if (ends[0] !== 0 || ends.at(-1) !== values.length || ends.some((end, i) => end < ends[i - 1])) {
    throw invalid(`row splits must rise from 0 to the number of values, ${values.length}`);
  }
  return ends.slice(1).map((end, i) => values.slice(ends[i], end));
}

/** The specs of a sparse tensor's indices, values and shape. */
export const sparseSpecs = (dtype: DType, rank = -1): Spec[] => [
  specWith("int64", [-1, rank]),
  specWith(dtype, [-1]),
  specWith("int64", [rank]),
];

/** The parts of a sparse tensor, from the coordinates of all its entries in one list. */
export const sparseTensor = (
  dtype: DType,
  indices: readonly Element[],
  values: readonly Element[],
  shape: readonly Element[],
): RawTensor[] => [
  rawTensor("int64", indices, [values.length, shape.length]),
  rawTensor(dtype, values),
  rawTensor("int64", shape),
];

/** Roughly what a string takes in JavaScript beside its bytes. */
const STRING_OVERHEAD = 128;

/** Makes the strings of one result, and refuses to make more than the limit. */
export class StringMaker {
  #bytes = 0;

  /** Counts a string of `length` bytes. */
  add(length: number): void {
    checkLimit(
      "a result",
      (this.#bytes += length + STRING_OVERHEAD),
      LIMITS.hostedBytes,
      "bytes or more",
    );
  }

  join(parts: readonly Uint8Array[], separator = NO_BYTES): Uint8Array {
    const gaps = Math.max(parts.length - 1, 0) * separator.length;
    const length = parts.reduce((sum, part) => sum + part.length, gaps);
    this.add(length);
    const joined = new Uint8Array(length);
    for (let i = 0, at = 0; i < parts.length; at += parts[i++].length) {
      if (i > 0 && separator.length > 0)
        joined.set(separator, (at += separator.length) - separator.length);
      joined.set(parts[i], at);
    }
    return joined;
  }
}

/** Below this length, a loop copies faster than a call of `set`. */
const SHORT = 32;

/** Makes a vector of strings in the form that a tensor stores, with no object for each of them. */
export class StringPacker {
  readonly #maker = new StringMaker();
  readonly #offsets = [0];
  #bytes = new Uint8Array(1024);
  #end = 0;

  get count(): number {
    return this.#offsets.length - 1;
  }

  /** Adds the string that joins `count` of `parts`, from `first` on. */
  join(parts: readonly Uint8Array[], first: number, count: number, separator: Uint8Array): void {
    let length = (count - 1) * separator.length;
    for (let i = 0; i < count; i++) length += parts[first + i].length;
    this.#maker.add(length);
    if (this.#end + length > this.#bytes.length) {
      const larger = new Uint8Array(Math.min(2 * (this.#end + length), LIMITS.hostedBytes));
      larger.set(this.#bytes);
      this.#bytes = larger;
    }
    for (let i = 0; i < count; i++) {
      if (i > 0) this.#append(separator);
      this.#append(parts[first + i]);
    }
    this.#offsets.push(this.#end);
  }

  #append(part: Uint8Array): void {
    const bytes = this.#bytes;
    const at = this.#end;
    if (part.length >= SHORT) bytes.set(part, at);
    else for (let i = 0; i < part.length; i++) bytes[at + i] = part[i];
    this.#end += part.length;
  }

  finish(): Tensor {
    const strings = new PackedStrings(
      this.#bytes.slice(0, this.#end),
      new Uint32Array(this.#offsets),
    );
    return new EagerTensor(CODES.string, [this.count], strings);
  }
}

export const NO_BYTES: Uint8Array = new Uint8Array();

/** An op whose `output` has `f` of each string of `x`. */
export const mapStrings = (
  x: Tensor,
  f: (bytes: Uint8Array, maker: StringMaker) => Uint8Array,
): HostedNode => ({
  inputs: [specWith("string")],
  outputs: { output: specWith("string", x.dims) },
  kernel(input) {
    const maker = new StringMaker();
    return [{ ...input, elements: stringsOf(input).map((bytes) => f(bytes, maker)) }];
  },
});
