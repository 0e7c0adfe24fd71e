// Element types, and the typed arrays that hold them.
import { dtypeNames } from "../generated/schema.js";
import { DefunError, describe, invalid } from "./errors.js";

/** The type of a tensor's elements. */
export type DType =
  "float32" | "float64" | "int32" | "int64" | "uint8" | "bool" | "complex64" | "string";

/** An element of a complex64 tensor. */
export interface Complex {
  re: number;
  im: number;
}

/** The storage of every dtype but string. A bool is a byte, 0 or 1, and a complex64 two floats. */
export type TypedArray = Float32Array | Float64Array | Int32Array | BigInt64Array | Uint8Array;

/** The core's number for each dtype, and for the two kinds of handle. */
export const CODES = Object.fromEntries(dtypeNames.map((name, code) => [name, code])) as Record<
  (typeof dtypeNames)[number],
  number
>;

/** A handle's dtype is "resource" or "variant", which no public signature takes. */
export const dtypeOf = (code: number): DType => dtypeNames[code] as DType;

export const isFloatCode = (code: number): boolean =>
  code === CODES.float32 || code === CODES.float64;

export const isInexactCode = (code: number): boolean =>
  isFloatCode(code) || code === CODES.complex64;

/** How many items of its storage an element takes. */
export const partsOf = (code: number): number => (code === CODES.complex64 ? 2 : 1);

export const isNumeric = (dtype: string | undefined): boolean =>
  /int|float|complex/.test(dtype ?? "");

export const isHandle = (code: number): boolean => code > CODES.string;

const STORAGE = {
  float32: Float32Array,
  float64: Float64Array,
  int32: Int32Array,
  int64: BigInt64Array,
  uint8: Uint8Array,
  bool: Uint8Array,
  complex64: Float32Array,
};

/** In the core, where a string is a pointer. */
export const BYTES_PER_ELEMENT: Record<DType, number> = {
  float32: 4,
  float64: 8,
  int32: 4,
  int64: 8,
  uint8: 1,
  bool: 1,
  complex64: 8,
  string: 4,
};

export function checkDType(label: string, dtype: unknown): asserts dtype is DType {
  if (dtype === "string" || (typeof dtype === "string" && Object.hasOwn(STORAGE, dtype))) return;
  const names = [...Object.keys(STORAGE), "string"].join(", ");
  throw invalid(`${label}: the dtype must be one of ${names}, got ${describe(dtype)}`);
}

function refuseSize(what: string, cause: unknown): never {
  throw new DefunError("ResourceExhausted", `JavaScript has no memory for ${what}`, { cause });
}

export function allocate(dtype: DType, size: number): TypedArray {
  try {
    return new STORAGE[dtype as keyof typeof STORAGE](size * partsOf(CODES[dtype]));
  } catch (cause) {
    refuseSize(`${size} elements of ${dtype}`, cause);
  }
}

/**
 * A copy in the class of `dtype`, or else in its own. Unlike `slice`, and `set` on a new array, this
 * does not first fill the copy with zeros.
 */
export function copyOf(array: TypedArray, dtype?: DType): TypedArray {
  const Class = dtype ? STORAGE[dtype as keyof typeof STORAGE] : array.constructor;
  try {
    return new (Class as new (from: TypedArray) => TypedArray)(array);
  } catch (cause) {
    if (cause instanceof TypeError) throw cause;
    refuseSize(`a copy of ${array.byteLength} bytes`, cause);
  }
}
