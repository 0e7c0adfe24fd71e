// The marshal area, through which JavaScript passes the core whatever is longer than a number. Whoever
// marshals something runs no user code until it has called `core.clear()`, on failure too.
import { encodeText } from "../base/packed-strings.js";
import { type Dims, type Shaped, Spec } from "../base/spec.js";
import { layout } from "../generated/schema.js";
import type { Pointer } from "./exports.js";
import { checked, core, f64, i32, i64, marshalArea, readInt, u8 } from "./runtime.js";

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

export function readDims(pointer: Pointer): Dims {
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

const ATTR_BYTES = 8;

/** How the core keeps an attribute: a word is a small number or a pointer. */
export type AttrStorage = "float64" | "int64" | "word";

/** Sets an attribute of the op that is about to be run or added. */
export function marshalAttr(index: number, storage: AttrStorage, value: number | bigint): void {
  const at = marshalArea() + layout.marshal_area_attrs + index * ATTR_BYTES;
  if (storage === "float64") f64[at >>> 3] = value as number;
  else if (storage === "int64") i64[at >>> 3] = BigInt(value);
  else {
    i32[at >>> 2] = value as number;
    i32[(at >>> 2) + 1] = 0;
  }
}

export function readAttr(node: Pointer, index: number, storage: AttrStorage): number | bigint {
  const at = node + layout.node_attrs + index * ATTR_BYTES;
  return storage === "float64"
    ? f64[at >>> 3]
    : storage === "int64"
      ? i64[at >>> 3]
      : i32[at >>> 2];
}

export const marshalledCount = (): number =>
  readInt(marshalArea(), layout.marshal_area_tensors + 4);

export const marshalledTensor = (index: number): Pointer =>
  readInt(readInt(marshalArea(), layout.marshal_area_tensors), 4 * index);
