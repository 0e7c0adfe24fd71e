// Tensors, and the kind that has its elements, which the garbage collector frees.
import { CODES, type Complex, partsOf, type TypedArray } from "../base/dtype.js";
import { describe, invalid } from "../base/errors.js";
import { PackedStrings } from "../base/packed-strings.js";
import { SELF, unproxied } from "../base/proxies.js";
import { type Dims, Shaped, specText } from "../base/spec.js";
import type { Elements } from "../wasm/copy.js";
import type { Pointer } from "../wasm/exports.js";
import { LargeStorage } from "../wasm/large.js";
import { type Storage, upload } from "../wasm/transfer.js";
import type { DataOf, TensorData } from "./data.js";
import { summarize } from "./summary.js";

/** One element, as JavaScript has it. An int64 is a bigint. */
export type Scalar = number | bigint | boolean | string;

/** Elements in nested arrays, or a bare one. */
export type Nested<T = Scalar> = T | Nested<T>[];

/** `T` if it is a whole nesting, such as `number[][]`, and otherwise any nesting of it. */
type Nesting<T> = [T] extends [readonly unknown[]] ? T : Nested<NoInfer<T>>;

/**
 * An array of any rank that never changes. While tracing it is symbolic: it has a dtype and a shape,
 * and no elements yet.
 */
export abstract class Tensor extends Shaped {
  /** @internal Set on a tensor that acts as a plain number does; see weak.ts. */
  declare weak?: "whole" | "real";
  /** @internal */
  declare [SELF]: this;

  /** @internal */
  constructor(code: number, dims: Dims, held?: number) {
    super(code, dims, held);
    // As `markSelf`, which is too slow for something that every op makes.
    this[SELF] = this;
  }

  /** @internal The tensor with the present elements. Throws if there are none. */
  abstract concrete(use: string): EagerTensor;

  /** @internal Adds it to the marshalled tensors, as an argument of an eager op or call. */
  marshal(): Pointer {
    return this.concrete("an eager op").marshal();
  }

  /** @internal What an op computes with: for a variable, a read of it, on the user's line `source`. */
  operand(_source?: string): Tensor {
    return unproxied(this);
  }

  /** @internal What a call is passed, and a gradient is taken by: for a variable, its handle. */
  passed(): Tensor {
    return this;
  }

  /** The device of the node that made a symbolic tensor, or "" if it has none. Others are on "cpu:0". */
  get device(): string {
    return "cpu:0";
  }

  /**
   * The elements in nested arrays; at rank 0, the bare element. A complex one is `{re, im}`. Name the
   * nesting to index it: `toArray<number[][]>()`.
   */
  toArray<T extends Nested<Scalar | Complex> = Scalar>(): Nesting<T> {
    const source = this.concrete("toArray()");
    const { dims } = source;
    let next = 0;
    const build = (axis: number): unknown => {
      if (axis === dims.length) return source.element(next++);
      const items = [];
      for (let i = 0; i < dims[axis]; i++) items.push(build(axis + 1));
      return items;
    };
    return build(0) as Nesting<T>;
  }

  /** The only element. Name its type if it is not a number: `item<string>()`. */
  item<T extends Scalar | Complex = number>(): T {
    const source = this.concrete("item()");
    if (source.count === 1) return source.element(0) as T;
    throw invalid(`item: needs a tensor of one element, got ${describe(source)}; use toArray()`);
  }

  /** A flat copy of the elements. Bools are bytes, and a complex number is two floats: re, im. */
  data<T extends TypedArray | string[] = TensorData>(): DataOf<T> {
    const source = this.concrete("data()");
    const { storage } = source;
    return (storage instanceof PackedStrings ? source.view() : storage.slice()) as DataOf<T>;
  }

  /** The flat storage, which must not be written. It is copied only if other tensors share it. Strings are decoded. */
  view<T extends TypedArray | string[] = TensorData>(): DataOf<T> {
    const { storage } = this.concrete("view()");
    if (storage instanceof LargeStorage) return storage.expose() as DataOf<T>;
    if (!(storage instanceof PackedStrings)) return storage as DataOf<T>;
    return Array.from({ length: storage.length }, (_, i) => storage.textAt(i)) as DataOf<T>;
  }

  /** The raw bytes of each element of a string tensor, in a flat array. */
  bytes(): Uint8Array[] {
    const { storage } = this.concrete("bytes()");
    if (!(storage instanceof PackedStrings)) {
      throw invalid(`bytes: needs a string tensor, got ${describe(this)}; use data()`);
    }
    return Array.from({ length: storage.length }, (_, i) => storage.bytesAt(i));
  }

  /** The dtype, the shape, and the elements if there are any, with a long axis cut short. */
  override toString(): string {
    return specText(this);
  }
}

export class EagerTensor extends Tensor {
  declare readonly dims: readonly number[];
  declare readonly storage: Storage;
  /** Whether it was written out in a trace, where it is a constant and not a capture. */
  declare literal: boolean;

  constructor(code: number, dims: readonly number[], storage: Storage) {
    super(code, dims);
    this.storage = storage;
    this.literal = false;
  }

  concrete(): EagerTensor {
    return this;
  }

  override marshal(): Pointer {
    return upload(this, this.storage);
  }

  /** Only for reading, and not to be kept: another tensor takes the storage. */
  get elements(): Elements {
    const { storage } = this;
    return storage instanceof LargeStorage ? storage.elements : storage;
  }

  /** As `size`, without a walk over the shape. */
  get count(): number {
    return this.storage.length / partsOf(this.code);
  }

  element(i: number): Scalar | Complex {
    const { elements } = this;
    if (elements instanceof PackedStrings) return elements.textAt(i);
    if (this.code === CODES.complex64)
      return { re: Number(elements[2 * i]), im: Number(elements[2 * i + 1]) };
    return this.code === CODES.bool ? elements[i] !== 0 : elements[i];
  }

  override toString(): string {
    return `${specText(this)} ${summarize(this)}`;
  }
}
