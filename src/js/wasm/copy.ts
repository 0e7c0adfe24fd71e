// Copying elements between JavaScript's arrays and the core's tensors.
import { allocate, CODES, copyOf, partsOf, type TypedArray } from "../base/dtype.js";
import { describe, precondition } from "../base/errors.js";
import { PackedStrings } from "../base/packed-strings.js";
import type { Shaped } from "../base/spec.js";
import { layout } from "../generated/schema.js";
import type { Pointer } from "./exports.js";
import { marshalSpec } from "./marshal.js";
import { checked, core, f32, f64, i32, i64, readInt, u8 } from "./runtime.js";

/** Flat, in row-major order. */
export type Elements = TypedArray | PackedStrings;

/** An input of an op or a call. Only an eager tensor has a storage. */
export type Operand = Shaped & { readonly storage?: unknown };

const { float32: FLOAT32, float64: FLOAT64, int32: INT32, int64: INT64, string: STRING } = CODES;
const COMPLEX64 = CODES.complex64;

// Up to this many elements, a loop is faster than a call of `set` or `slice`.
const FEW = 16;
// From this many on, `copyOf` is faster than `slice`.
const MANY = 4096;

/** Each view has code of its own here, which keeps the stores of one type. */
export function writeElements(code: number, from: TypedArray, data: Pointer): void {
  const count = from.length;
  if (code === FLOAT32 || code === COMPLEX64) {
    const at = data >>> 2;
    if (count > FEW) f32.set(from as Float32Array, at);
    else for (let i = 0; i < count; i++) f32[at + i] = from[i] as number;
  } else if (code === INT32) {
    const at = data >>> 2;
    if (count > FEW) i32.set(from as Int32Array, at);
    else for (let i = 0; i < count; i++) i32[at + i] = from[i] as number;
  } else if (code === FLOAT64) {
    f64.set(from as Float64Array, data >>> 3);
  } else if (code === INT64) {
    i64.set(from as BigInt64Array, data >>> 3);
  } else {
    u8.set(from as Uint8Array, data >>> 0);
  }
}

export function readElements(code: number, data: Pointer, count: number): TypedArray {
  if (code === COMPLEX64) return readElements(FLOAT32, data, 2 * count);
  if (code === FLOAT32 && count <= FEW) {
    const to = new Float32Array(count);
    for (let i = 0, at = data >>> 2; i < count; i++) to[i] = f32[at + i];
    return to;
  }
  const heap =
    code === FLOAT32
      ? f32
      : code === INT32
        ? i32
        : code === FLOAT64
          ? f64
          : code === INT64
            ? i64
            : u8;
  const at = (data >>> 0) / heap.BYTES_PER_ELEMENT;
  return count < MANY ? heap.slice(at, at + count) : copyOf(heap.subarray(at, at + count));
}

function copyBytes(from: Uint8Array, at: number, count: number, to: Uint8Array, into: number) {
  if (count > FEW) to.set(from.subarray(at, at + count), into);
  else for (let i = 0; i < count; i++) to[into + i] = from[at + i];
}

function copyStringsIn({ bytes, offsets, length }: PackedStrings, tensor: Pointer): void {
  for (let i = 0; i < length; i++) {
    const count = offsets[i + 1] - offsets[i];
    if (count === 0) continue;
    const string = checked(core.newElement(tensor, i, count));
    copyBytes(bytes, offsets[i], count, u8, (string + layout.string_bytes) >>> 0);
  }
}

export function copyStringsOut(tensor: Pointer): PackedStrings {
  const data = readInt(tensor, layout.tensor_data);
  const count = readInt(tensor, layout.tensor_size);
  const offsets = new Uint32Array(count + 1);
  let total = 0;
  for (let i = 0; i < count; i++) {
    const string = readInt(data, 4 * i);
    offsets[i + 1] = total += string ? readInt(string, layout.string_length) : 0;
  }
  const bytes = allocate("uint8", total) as Uint8Array;
  for (let i = 0; i < count; i++) {
    const at = (readInt(data, 4 * i) + layout.string_bytes) >>> 0;
    copyBytes(u8, at, offsets[i + 1] - offsets[i], bytes, offsets[i]);
  }
  return new PackedStrings(bytes, offsets);
}

/** Adds a tensor of `spec` with a copy of `elements` to the marshalled ones. */
export function copyIn(spec: Shaped, elements: Elements): Pointer {
  marshalSpec(spec);
  const tensor = checked(core.marshalTensor());
  if (readInt(tensor, layout.tensor_size) * partsOf(spec.code) !== elements.length) {
    throw precondition(`the buffer that ${describe(spec)} adopted was detached or resized`);
  }
  if (spec.code === STRING) copyStringsIn(elements as PackedStrings, tensor);
  else writeElements(spec.code, elements as TypedArray, readInt(tensor, layout.tensor_data));
  return tensor;
}

/** A copy of the elements of one of the core's tensors, which are numbers or bools. */
export const copyOut = (tensor: Pointer, code: number): TypedArray =>
  readElements(code, readInt(tensor, layout.tensor_data), readInt(tensor, layout.tensor_size));
