// Moving a tensor's storage to the core and back. Every op and call passes through here, so this is
// the one place that knows what is copied, and what the core has already.
import { allocate, CODES, dtypeOf, partsOf, type TypedArray } from "../base/dtype.js";
import { describe, precondition } from "../base/errors.js";
import { PackedStrings } from "../base/packed-strings.js";
import { type Shaped, Spec } from "../base/spec.js";
import type { Storage } from "../base/storage.js";
import { layout } from "../generated/schema.js";
import type { Pointer } from "./exports.js";
import { marshalSpec, readDims, readSpec } from "./marshal.js";
import { check, checked, core, f32, f64, i32, i64, marshalArea, readInt, u8 } from "./runtime.js";

const { float32: FLOAT32, float64: FLOAT64, int32: INT32, int64: INT64, string: STRING } = CODES;
const COMPLEX64 = CODES.complex64;

// Up to this many elements, a loop is faster than a call of `set` or `slice`.
const FEW = 16;

/** Each view has code of its own here, which keeps the stores of one type. */
function copyIn(code: number, from: TypedArray, data: Pointer): void {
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

function copyOut(code: number, data: Pointer, count: number): TypedArray {
  if (code === COMPLEX64) return copyOut(FLOAT32, data, 2 * count);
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
  try {
    return heap.slice(at, at + count);
  } catch {
    // This raises the error that names the size, unless memory has been found since.
    const to = allocate(dtypeOf(code), count) as Uint8Array;
    to.set(heap.subarray(at, at + count) as Uint8Array);
    return to;
  }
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

function copyStringsOut(data: Pointer, count: number): PackedStrings {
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

/** Adds a tensor of `spec` with a copy of `storage` to the marshalled ones. */
export function upload(spec: Shaped, storage: Storage): Pointer {
  marshalSpec(spec);
  const tensor = checked(core.marshalTensor());
  if (readInt(tensor, layout.tensor_size) * partsOf(spec.code) !== storage.length) {
    throw precondition(`the buffer that ${describe(spec)} adopted was detached or resized`);
  }
  if (spec.code === STRING) copyStringsIn(storage as PackedStrings, tensor);
  else copyIn(spec.code, storage as TypedArray, readInt(tensor, layout.tensor_data));
  return tensor;
}

/** A copy of the elements of one of the core's tensors, which is not a handle. */
export function download(tensor: Pointer, code: number): Storage {
  const data = readInt(tensor, layout.tensor_data);
  const count = readInt(tensor, layout.tensor_size);
  return code === STRING ? copyStringsOut(data, count) : copyOut(code, data, count);
}

export const tensorCode = (tensor: Pointer): number => readInt(tensor, layout.tensor_spec);
export const tensorDims = (tensor: Pointer) => readDims(tensor + layout.tensor_spec)!;
export const tensorSpec = (tensor: Pointer): Spec => readSpec(tensor + layout.tensor_spec);

const tags = new WeakMap<object, number>();
let lastTag = 0;

/**
 * The core's copy of `owner`, for a graph to keep. While any graph does, it is found again by its tag;
 * otherwise `copy` makes it.
 */
export function resident(owner: object, copy: () => Pointer): Pointer {
  const tag = tags.get(owner);
  const known = tag && core.tagged(tag);
  if (known) return known;
  const tensor = copy();
  check(core.tag(tensor, ++lastTag));
  tags.set(owner, lastTag);
  return tensor;
}

/** The address of an array of `pointers`, which lasts until the marshal area is cleared. */
export function marshalPointers(pointers: readonly Pointer[]): Pointer {
  upload(new Spec(INT32, [pointers.length]), Int32Array.from(pointers));
  return readInt(checked(core.setAside()), layout.tensor_data);
}

/** What `read` makes of each of the marshalled tensors. */
export function mapMarshalled<T>(read: (tensor: Pointer) => T): T[] {
  const vector = marshalArea() + layout.marshal_area_tensors;
  const items = readInt(vector, 0);
  const results = new Array<T>(readInt(vector, 4));
  for (let i = 0; i < results.length; i++) results[i] = read(readInt(items, 4 * i));
  return results;
}
