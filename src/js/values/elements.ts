// Reading elements out of JavaScript's values, with a check that each fits its dtype.
import {
  allocate,
  CODES,
  type Complex,
  copyOf,
  type DType,
  type TypedArray,
} from "../base/dtype.js";
import { DefunError, describe, invalid } from "../base/errors.js";
import { PackedStrings } from "../base/packed-strings.js";
import { isUint8Array } from "../base/realms.js";
import { MAX_SIZE, refuseUnknown, sizeOf, unknown } from "../base/spec.js";
import { maxRank } from "../generated/schema.js";
import { LargeStorage } from "../wasm/large.js";
import { EagerTensor, Tensor } from "./tensor.js";

export type AnyTypedArray =
  | TypedArray
  | Uint8ClampedArray
  | Int8Array
  | Int16Array
  | Uint16Array
  | Uint32Array
  | BigUint64Array;

// By name, so that arrays from another realm count. All the others become int32.
const OWN_DTYPES: Record<string, DType | undefined> = {
  Float32Array: "float32",
  Float64Array: "float64",
  Int32Array: "int32",
  BigInt64Array: "int64",
  Uint8Array: "uint8",
  Uint8ClampedArray: "uint8",
};
const NEAREST_DTYPES: typeof OWN_DTYPES = { Float16Array: "float32", BigUint64Array: "int64" };

export const isTypedArray = (value: unknown): value is AnyTypedArray =>
  ArrayBuffer.isView(value) && "length" in value;

function dtypeOfArray(array: AnyTypedArray): DType {
  const name = array[Symbol.toStringTag];
  return OWN_DTYPES[name] ?? NEAREST_DTYPES[name] ?? "int32";
}

const SCALAR_DTYPES: Record<string, DType | undefined> = {
  number: "float32",
  bigint: "int64",
  boolean: "bool",
  string: "string",
};

function isComplex(value: unknown): value is Complex {
  const { re, im } = Object(value);
  return typeof re === "number" && typeof im === "number";
}

const dtypeOfElement = (value: unknown): DType | undefined =>
  SCALAR_DTYPES[typeof value] ?? (isComplex(value) ? "complex64" : undefined);

function refuse(value: unknown, dtype: DType | undefined, label: string): never {
  if (value === unknown) refuseUnknown();
  if (dtype && dtypeOfElement(value)) {
    const what = isComplex(value) ? "a complex number" : describe(value);
    throw invalid(`${label}: ${what} does not fit ${dtype}`);
  }
  throw invalid(`${label}: cannot make a tensor of ${describe(value)}`);
}

/** `value` as the storage of `dtype` takes it. Throws if it does not fit. */
function fit(value: unknown, dtype: DType, label: string): unknown {
  if (dtype === "string") {
    if (typeof value === "string" || isUint8Array(value)) return value;
  } else if (typeof value === "boolean") {
    if (dtype === "bool") return Number(value);
  } else if (typeof value === "number" || typeof value === "bigint") {
    const n = Number(value);
    if (dtype === "float32" || dtype === "float64" || dtype === "complex64") return n;
    if (dtype === "int64") {
      if (Number.isInteger(n) && value >= -(2n ** 63n) && value < 2n ** 63n) return BigInt(value);
    } else if (n === (dtype === "int32" ? n | 0 : dtype === "uint8" ? n & 255 : n & 1)) return n;
  }
  return refuse(value, dtype, label);
}

const NO_DIMS: readonly number[] = [];

export function fromScalar(value: unknown, given: DType | undefined, label: string): EagerTensor {
  const dtype = given ?? SCALAR_DTYPES[typeof value] ?? refuse(value, undefined, label);
  const element = fit(value, dtype, label);
  if (dtype === "string") {
    return new EagerTensor(CODES.string, NO_DIMS, PackedStrings.of([element as string]));
  }
  const storage = dtype === "float32" ? new Float32Array(1) : allocate(dtype, 1);
  storage[0] = element as number;
  return new EagerTensor(CODES[dtype], NO_DIMS, storage);
}

/** Complex numbers as `data()` gives them: each real part, and then its imaginary part. */
function fromPairs(array: AnyTypedArray, copy: boolean, label: string): EagerTensor {
  if (array.length % 2) {
    throw invalid(
      `${label}: a typed array of complex64 holds pairs of re and im, and this one has ` +
        `${array.length} numbers; for real ones, use complex(re, 0)`,
    );
  }
  const { storage } = fromTypedArray(array, "float32", copy, label);
  return new EagerTensor(CODES.complex64, [array.length / 2], storage);
}

export function fromTypedArray(
  array: AnyTypedArray,
  given: DType | undefined,
  copy: boolean,
  label: string,
): EagerTensor {
  if (given === "complex64") return fromPairs(array, copy, label);
  const dtype = array instanceof Float32Array ? "float32" : OWN_DTYPES[array[Symbol.toStringTag]];
  if (!dtype || (given && given !== dtype)) return fromNested(array, given, label);
  const { length } = array;
  checkSize(length, label);
  let storage = array as TypedArray;
  if (copy) storage = copyOf(storage, dtype);
  // A Buffer's `slice` does not copy, and a clamped array is of another class.
  else if (dtype === "uint8" && array.constructor !== Uint8Array) {
    storage = new Uint8Array(array.buffer, array.byteOffset, length);
  }
  return new EagerTensor(CODES[dtype], [length], LargeStorage.of(storage, !copy));
}

function checkSize(size: number, label: string): void {
  if (size <= MAX_SIZE) return;
  const message = `${label}: ${size} elements are more than the ${MAX_SIZE} that a tensor can have`;
  throw new DefunError("ResourceExhausted", message);
}

/** The first tensor in nested arrays, or null if they cannot make a tensor, as cyclic ones cannot. */
function findTensor(items: readonly unknown[], depth: number): Tensor | null | undefined {
  for (let i = 0; i < items.length; i++) {
    const item = items[i];
    if (item === undefined || depth === maxRank) return null;
    if (typeof item !== "object") continue;
    if (item instanceof Tensor) return item;
    const found = Array.isArray(item) ? findTensor(item, depth + 1) : undefined;
    if (found !== undefined) return found;
  }
  return undefined;
}

/** The first tensor in `value`, if that is nested arrays. */
export const firstTensor = (value: unknown): Tensor | undefined =>
  (Array.isArray(value) && findTensor(value, 0)) || undefined;

/** A tensor of nested arrays, of which the innermost may be typed. */
export function fromNested(value: unknown, given: DType | undefined, label: string): EagerTensor {
  const isRow = (item: unknown): item is ArrayLike<unknown> =>
    Array.isArray(item) || (isTypedArray(item) && !(given === "string" && isUint8Array(item)));

  const dims: number[] = [];
  let found = given;
  let first = value;
  for (; isRow(first); first = first[0]) {
    if (dims.push(first.length) > maxRank) {
      throw invalid(`${label}: the arrays are cyclic, or nested deeper than rank ${maxRank}`);
    }
    if (isTypedArray(first)) found ??= dtypeOfArray(first);
  }
  const size = sizeOf(dims);
  checkSize(size, label);
  const dtype =
    found ?? dtypeOfElement(first) ?? (size ? refuse(first, undefined, label) : "float32");
  const elements = (dtype === "string" ? [] : allocate(dtype, size)) as unknown[];
  const isFloat = dtype === "float32" || dtype === "float64";

  const path: number[] = [];
  const ragged = (item: unknown, axis: number) => {
    const wanted = axis < dims.length ? `an array of ${dims[axis]}` : "an element";
    const at = path
      .slice(0, axis)
      .map((i) => `[${i}]`)
      .join("");
    const got = isRow(item) ? `an array of ${item.length}` : describe(item);
    return invalid(`${label}: the arrays are ragged: expected ${wanted} at ${at}, got ${got}`);
  };
  let next = 0;
  let turnsComplex = false;
  const read = (item: unknown, axis: number): void => {
    if (axis === dims.length) {
      if (typeof item === "object" && isRow(item)) throw ragged(item, axis);
      if (dtype === "complex64") {
        elements[next++] = isComplex(item) ? item.re : fit(item, dtype, label);
        elements[next++] = isComplex(item) ? item.im : 0;
      } else if (isFloat && !found && isComplex(item)) turnsComplex = true;
      else elements[next++] = fit(item, dtype, label);
      return;
    }
    if (!isRow(item) || item.length !== dims[axis]) throw ragged(item, axis);
    if (dtype === "complex64" && isTypedArray(item)) {
      throw invalid(`${label}: complex64 takes one flat typed array of pairs, with a shape`);
    }
    const takesNumbers = isFloat && axis + 1 === dims.length;
    for (let i = 0; i < dims[axis]; i++) {
      const child = item[i];
      path[axis] = i;
      if (takesNumbers && typeof child === "number") elements[next++] = child;
      else read(child, axis + 1);
    }
  };
  read(value, 0);
  if (turnsComplex) return fromNested(value, "complex64", label);
  const storage =
    dtype === "string"
      ? PackedStrings.of(elements as string[])
      : LargeStorage.of(elements as unknown as TypedArray);
  return new EagerTensor(CODES[dtype], dims, storage);
}

/** Whether a value is nested arrays of plain values, and so one tensor and not a structure. */
export function isPlainArray(value: unknown): boolean {
  let first = value;
  for (let depth = 0; Array.isArray(first) && depth <= maxRank; depth++) first = first[0];
  return Array.isArray(value) && typeof first !== "object";
}
