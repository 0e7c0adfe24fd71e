// Copying values into the core's marshal area, and out of it. Whoever marshals something runs no user
// code until it has called `core.clear()`, which it does on failure too.
import { allocate, CODES, dtypeOf, isHandle, type TypedArray } from "../base/dtype.js";
import { describe, precondition } from "../base/errors.js";
import { layout } from "../generated/schema.js";
import { RowsTensor } from "../transforms/indexed-slices.js";
import { Handle, List } from "./handles.js";
import { encodeText, PackedStrings } from "../base/packed-strings.js";
import { type Dims, type Shaped, Spec } from "../base/spec.js";
import { EagerTensor, type Tensor } from "./tensor.js";
import { Variable } from "../dispatch/variable.js";
import type { Pointer } from "../wasm/exports.js";
import {
  check,
  checked,
  core,
  f32,
  f64,
  i32,
  i64,
  readInt,
  readPointers,
  marshalArea,
  u8,
} from "../wasm/runtime.js";

const { float32: FLOAT32, float64: FLOAT64, int32: INT32, int64: INT64, string: STRING } = CODES;

// Up to this many elements, a loop is faster than a call of `set` or `slice`.
const FEW = 16;

/** Runs `callback`, and then clears the marshal area. */
export function marshalling<T>(callback: () => T): T {
  marshalArea();
  try {
    return callback();
  } finally {
    core.clear();
  }
}

/** Writes a spec from word `at` on. */
export function writeSpec(at: number, spec: Shaped): void {
  const { code, held, dims } = spec;
  const heap = i32;
  heap[at] = code;
  heap[at + 1] = held;
  heap[at + 2] = dims ? dims.length : -1;
  if (dims) for (let i = 0; i < dims.length; i++) heap[at + 3 + i] = dims[i];
}

function readDims(pointer: Pointer): Dims {
  const at = (pointer >>> 2) + 2;
  const rank = i32[at];
  if (rank < 0) return null;
  const dims = new Array<number>(rank);
  for (let i = 0; i < rank; i++) dims[i] = i32[at + 1 + i];
  return dims;
}

export const readSpec = (pointer: Pointer): Spec =>
  new Spec(readInt(pointer, 0), readDims(pointer), readInt(pointer, 4));

export function marshalSpec(spec: Shaped): void {
  writeSpec((marshalArea() + layout.marshal_area_spec) >>> 2, spec);
}

const specAddress = (specs: Pointer, i: number) =>
  specs + layout.specs_items + i * layout.spec_bytes;

export function marshalSpecs(specs: readonly Shaped[]): Pointer {
  const pointer = checked(core.marshalSpecs(specs.length));
  for (const [i, spec] of specs.entries()) writeSpec(specAddress(pointer, i) >>> 2, spec);
  return pointer;
}

export function readSpecs(pointer: Pointer): Spec[] {
  const length = pointer ? readInt(pointer, layout.specs_count) : 0;
  return Array.from({ length }, (_, i) => readSpec(specAddress(pointer, i)));
}

export function marshalString(text: string | Uint8Array): Pointer {
  if (text.length === 0) return 0;
  const bytes = typeof text === "string" ? encodeText(text) : text;
  const pointer = checked(core.marshalString(bytes.length));
  u8.set(bytes, (pointer + layout.string_bytes) >>> 0);
  return pointer;
}

/** Each view has code of its own here, which keeps the stores of one type. */
function copyIn(code: number, from: TypedArray, data: Pointer): void {
  const count = from.length;
  if (code === FLOAT32) {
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

function marshalElements(tensor: EagerTensor): Pointer {
  const { code, storage } = tensor;
  marshalSpec(tensor);
  const pointer = checked(core.marshalTensor());
  if (readInt(pointer, layout.tensor_size) !== storage.length) {
    throw precondition(`the buffer that ${describe(tensor)} adopted was detached or resized`);
  }
  if (code === STRING) copyStringsIn(storage as PackedStrings, pointer);
  else copyIn(code, storage as TypedArray, readInt(pointer, layout.tensor_data));
  return pointer;
}

function marshalList(list: List): Pointer {
  const { items, limit } = list;
  marshalSpec(list);
  const pointer = checked(core.marshalList(items.length, limit));
  items.forEach((item, i) => {
    if (!item) return;
    marshalTensor(item);
    check(core.setItem(pointer, i));
  });
  return pointer;
}

/** Adds a tensor to the marshalled ones. A variable gives its value, with no copy. */
export function marshalTensor(tensor: Tensor): Pointer {
  if (tensor instanceof EagerTensor) return marshalElements(tensor);
  if (tensor instanceof Handle) return checked(core.marshalExisting(tensor.pointer));
  if (tensor instanceof List) return marshalList(tensor);
  if (tensor instanceof RowsTensor) {
    for (const part of tensor.parts) marshalTensor(part);
    return checked(core.marshalRows());
  }
  if (tensor instanceof Variable) {
    return checked(core.marshalVariable((tensor.handle as Handle).pointer));
  }
  return marshalElements(tensor.concrete("an eager op"));
}

/** The same, for a tensor that is not an argument: it is only kept until the area is cleared. */
export function marshalAside(tensor: Tensor): Pointer {
  marshalTensor(tensor);
  return checked(core.setAside());
}

const tags = new WeakMap<Tensor, number>();
let lastTag = 0;

/** The same, for a tensor that a graph will keep. While one does, it is not copied again. */
export function marshalResident(tensor: Tensor): Pointer {
  if (tensor instanceof Handle) return tensor.pointer;
  const tag = tags.get(tensor);
  const resident = tag && core.tagged(tag);
  if (resident) return resident;
  const pointer = marshalAside(tensor);
  check(core.tag(pointer, ++lastTag));
  tags.set(tensor, lastTag);
  return pointer;
}

function readHandle(pointer: Pointer): Tensor {
  const spec = readSpec(pointer + layout.tensor_spec);
  const list = spec.code === CODES.variant ? core.listOf(pointer) : 0;
  if (!list) return new Handle(core.retain(pointer), spec);
  const items = readPointers(list, layout.list_items).map((at) =>
    at ? readTensor(at) : undefined,
  );
  return new List(spec, items, readInt(list, layout.list_limit));
}

/** A copy of one of the core's tensors. */
export function readTensor(pointer: Pointer): Tensor {
  const code = readInt(pointer, layout.tensor_spec);
  if (isHandle(code)) return readHandle(pointer);
  const data = readInt(pointer, layout.tensor_data);
  const count = readInt(pointer, layout.tensor_size);
  const storage = code === STRING ? copyStringsOut(data, count) : copyOut(code, data, count);
  return new EagerTensor(code, readDims(pointer + layout.tensor_spec)!, storage);
}

/** Copies of the marshalled tensors. */
export function unmarshalTensors(): Tensor[] {
  const vector = marshalArea() + layout.marshal_area_tensors;
  const items = readInt(vector, 0);
  const count = readInt(vector, 4);
  const tensors = new Array<Tensor>(count);
  for (let i = 0; i < count; i++) tensors[i] = readTensor(readInt(items, 4 * i));
  return tensors;
}
