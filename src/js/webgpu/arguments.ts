// The arguments and results of a call. A large one that only the GPU needs does not pass through
// the core's memory, which saves a copy each way.
import type { Graph, Tensor } from "../index.js";
import {
  checked,
  core,
  EagerTensor,
  LargeStorage,
  marshalArea,
  marshalSpec,
  type Pointer,
  readTensor,
  tensorSpec,
} from "../internal.js";
import { bytesAt, compiler } from "./module.js";
import type { Residents } from "./residents.js";
import type { Returned } from "./transfer.js";

/** The elements of a large tensor, if they can be uploaded as they are. */
function bytesOf(input: Tensor): Uint8Array<ArrayBuffer> | undefined {
  const storage = input instanceof EagerTensor && input.dtype !== "bool" && input.storage;
  if (!(storage instanceof LargeStorage && storage.hasArray)) return undefined;
  const { buffer, byteOffset, byteLength } = storage.elements;
  const isPlain = buffer instanceof ArrayBuffer && byteLength % 4 === 0;
  return isPlain ? new Uint8Array(buffer, byteOffset, byteLength) : undefined;
}

/** Marshals the inputs and the captures of a call, and gives the version of `graph` for them. */
export function marshalCall(
  graph: Graph,
  inputs: readonly Tensor[],
  isOnGpu: boolean,
  residents: Residents,
): Pointer {
  const blanks = inputs.flatMap((input, index) => {
    const bytes = bytesOf(input);
    if (bytes) marshalSpec(input);
    const tensor = bytes ? checked(core.marshalTensor()) : input.marshal();
    return bytes ? [{ index, tensor, bytes }] : [];
  });
  const version = checked(compiler.versionFor(graph.pointer, marshalArea(), isOnGpu));
  for (const { index, tensor, bytes } of blanks) {
    if (compiler.isOnlyUploaded(version, index) && residents.adopt(tensor, bytes)) continue;
    bytesAt(compiler.dataOf(tensor), bytes.length).set(bytes);
  }
  return version;
}

const ARRAYS = { float32: Float32Array, int32: Int32Array, int64: BigInt64Array };

/** A function that reads one of the core's tensors, unless the driver has kept its elements. */
export function resultReader(returned: Returned): (tensor: Pointer) => Tensor {
  // A value may be returned twice.
  const made = new Map<Pointer, Tensor>();
  return (tensor) => {
    const buffer = returned.get(compiler.tagOf(tensor));
    if (!buffer) return readTensor(tensor);
    if (!made.has(tensor)) {
      const { code, dims, dtype } = tensorSpec(tensor);
      const array = new ARRAYS[dtype as keyof typeof ARRAYS](buffer);
      made.set(tensor, new EagerTensor(code, dims!, LargeStorage.of(array)));
    }
    return made.get(tensor)!;
  };
}
