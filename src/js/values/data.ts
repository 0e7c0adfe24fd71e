// The type of a tensor's flat elements. A dtype is known only at run time, and `number | bigint`
// would allow no arithmetic, so an element is `any`.
// biome-ignore-all lint/suspicious/noExplicitAny: see above
import type { TypedArray } from "../base/dtype.js";

type Reading =
  "at" | "every" | "find" | "findIndex" | "forEach" | "includes" | "indexOf" | "reduce" | "some";

/** The members that a union of typed arrays cannot call, or that give its elements. */
interface OfAnyDType extends Pick<any[], Reading> {
  [index: number]: any;
  [Symbol.iterator](): IterableIterator<any>;
  map(f: (element: any, index: number) => number | bigint): TensorData;
  filter(f: (element: any, index: number) => unknown): TensorData;
  slice(start?: number, end?: number): TensorData;
  subarray(start?: number, end?: number): TensorData;
}

/**
 * The typed array of a tensor's dtype, whose elements pass for numbers, or for the bigints of an
 * int64. For exact types, name its class: `data<Float32Array>()`.
 */
export type TensorData = OfAnyDType & TypedArray;

/** `T`, unless the compiler has found nothing to infer it from, and fallen back on its bound. */
export type DataOf<T> = TypedArray | string[] extends T ? T & TensorData : T;
