// Moving a tensor's storage to the core and back. Every op and call passes through here. A small
// tensor is copied each time, and a large one as seldom as may be; see large.ts.
import { BYTES_PER_ELEMENT, CODES, dtypeOf } from "../base/dtype.js";
import { type Shaped, Spec } from "../base/spec.js";
import { layout } from "../generated/schema.js";
import { copyIn, copyOut, copyStringsOut, type Elements } from "./copy.js";
import type { Pointer } from "./exports.js";
import { LARGE_BYTES, LargeStorage } from "./large.js";
import { marshalledCount, marshalledTensor, readDims, readSpec } from "./marshal.js";
import { check, checked, core, readInt } from "./runtime.js";

/** Where an eager tensor keeps its elements, such that nobody has to free them. */
export type Storage = Elements | LargeStorage;

const { int32: INT32, string: STRING } = CODES;

/** The bytes of one of the core's tensors, if its storage would be large; otherwise 0. */
export function largeBytes(tensor: Pointer): number {
  const size = readInt(tensor, layout.tensor_size);
  if (8 * size < LARGE_BYTES) return 0;
  const code = tensorCode(tensor);
  const bytes = size * BYTES_PER_ELEMENT[dtypeOf(code)];
  return bytes >= LARGE_BYTES && code !== STRING ? bytes : 0;
}

/** Adds a tensor of `spec` with the elements of `storage` to the marshalled ones. */
export const upload = (spec: Shaped, storage: Storage): Pointer =>
  storage instanceof LargeStorage ? storage.marshal(spec) : copyIn(spec, storage);

/** A storage with the elements of one of the core's tensors, which is not a handle. */
export function download(tensor: Pointer, code: number): Storage {
  if (code === STRING) return copyStringsOut(tensor);
  return largeBytes(tensor) ? LargeStorage.download(tensor, code) : copyOut(tensor, code);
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
  const results = new Array<T>(marshalledCount());
  for (let i = 0; i < results.length; i++) results[i] = read(marshalledTensor(i));
  return results;
}
