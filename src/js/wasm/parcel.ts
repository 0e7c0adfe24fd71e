// The parcel, in which the small tensors of an op or a call go to the core and back; see src/core/abi/parcel.c.
import { partsOf, type TypedArray } from "../base/dtype.js";
import { layout } from "../generated/schema.js";
import { type Operand, readElements, writeElements } from "./copy.js";
import type { Status } from "./exports.js";
import { core, i32, marshalArea, readInt } from "./runtime.js";

let parcel = 0;
// Indices into `i32`.
let first = 0;
let end = 0;

const paired = (words: number) => (words + 1) & ~1;
const wordsOf = (array: TypedArray) => paired((array.length * array.BYTES_PER_ELEMENT + 3) >>> 2);

/** False unless they all have their numbers or bools in arrays, and fit. */
export function writeParcel(tensors: readonly Operand[]): boolean {
  marshalArea();
  if (parcel === 0) {
    parcel = core.parcel();
    first = (parcel + layout.parcel_words) >>> 2;
    end = (parcel + layout.parcel_bytes) >>> 2;
  }
  const heap = i32;
  for (let i = 0, at = first; i < tensors.length; i++) {
    const array = tensors[i].storage as TypedArray;
    if (!ArrayBuffer.isView(array)) return false;
    const { code } = tensors[i];
    const dims = tensors[i].dims!;
    const data = at + paired(2 + dims.length);
    const next = data + wordsOf(array);
    if (next > end) return false;
    heap[at] = code;
    heap[at + 1] = dims.length;
    let length = partsOf(code);
    for (let axis = 0; axis < dims.length; axis++) length *= heap[at + 2 + axis] = dims[axis];
    if (length !== array.length) return false;
    writeElements(code, array, 4 * data);
    at = next;
  }
  return true;
}

export const parcelStatus = (): Status => readInt(parcel, layout.parcel_status);

/** The results that it holds, as instances of `Made`. */
export function readParcel<T>(
  Made: new (code: number, dims: number[], array: TypedArray) => T,
): T[] {
  const heap = i32;
  const tensors = new Array<T>(readInt(parcel, layout.parcel_count));
  for (let i = 0, at = first; i < tensors.length; i++) {
    const code = heap[at];
    const dims = new Array<number>(heap[at + 1]);
    let size = 1;
    for (let axis = 0; axis < dims.length; axis++) size *= dims[axis] = heap[at + 2 + axis];
    at += paired(2 + dims.length);
    const array = readElements(code, 4 * at, size);
    tensors[i] = new Made(code, dims, array);
    at += wordsOf(array);
  }
  return tensors;
}
