// Tensors on their way into the core and out of it. Each kind of tensor marshals itself.
import { CODES, isHandle } from "../base/dtype.js";
import type { Pointer } from "../wasm/exports.js";
import { LargeStorage } from "../wasm/large.js";
import { marshalledCount, marshalledTensor } from "../wasm/marshal.js";
import type { Op } from "../wasm/op.js";
import { checked, core } from "../wasm/runtime.js";
import { listStruct } from "../wasm/structs.js";
import {
  download,
  largeBytes,
  mapMarshalled,
  resident,
  tensorCode,
  tensorDims,
  tensorSpec,
  upload,
} from "../wasm/transfer.js";
import { Handle, List } from "./handles.js";
import { EagerTensor, type Tensor } from "./tensor.js";

/** Marshals a tensor that is not an argument: it is only kept until the area is cleared. */
export function marshalAside(tensor: Tensor): Pointer {
  tensor.marshal();
  return checked(core.setAside());
}

/** A copy that nothing else holds, unlike one from the core's cache. */
function marshalOwnCopy(tensor: Tensor): Pointer {
  if (!(tensor instanceof EagerTensor)) return marshalAside(tensor);
  upload(tensor, tensor.elements);
  return checked(core.setAside());
}

/** The same for a tensor that a graph will keep. While one does, it is not copied again. */
export const marshalResident = (tensor: Tensor): Pointer =>
  tensor instanceof Handle ? tensor.pointer : resident(tensor, () => marshalOwnCopy(tensor));

function readItem(list: Pointer, index: number): Tensor | undefined {
  if (!core.hasItem(list, index)) return undefined;
  const item = checked(core.getItem(list, index));
  try {
    return readTensor(item);
  } finally {
    core.release(item);
  }
}

function readHandle(pointer: Pointer): Tensor {
  const spec = tensorSpec(pointer);
  const list = spec.code === CODES.variant ? core.listOf(pointer) : 0;
  if (!list) return new Handle(core.retain(pointer), spec);
  const items = Array.from({ length: listStruct.count(list) }, (_, i) => readItem(list, i));
  return new List(spec, items, listStruct.limit(list));
}

/** A copy of one of the core's tensors. */
export function readTensor(pointer: Pointer): Tensor {
  const code = tensorCode(pointer);
  if (isHandle(code)) return readHandle(pointer);
  return new EagerTensor(code, tensorDims(pointer), download(pointer, code));
}

/** Copies of the marshalled tensors. */
export const unmarshalTensors = (): Tensor[] => mapMarshalled(readTensor);

const isDeferrable = ({ info }: Op) => info.kind === "elementwise" && info.attrs.length === 0;

/** Marshals the inputs of an eager op. A chain of elementwise ones can work in one block of memory. */
export function marshalInputs(op: Op, inputs: readonly Tensor[]): void {
  let largest: LargeStorage | undefined;
  for (let i = 0; i < inputs.length; i++) {
    inputs[i].marshal();
    const { storage } = inputs[i] as EagerTensor;
    if (!(storage instanceof LargeStorage)) continue;
    const isBetter =
      !largest ||
      storage.length > largest.length ||
      (storage.length === largest.length && largest.hasArray);
    if (isBetter) largest = storage;
  }
  // The output of a comparison has a fixed dtype, and so could not take the input's place.
  if (largest && isDeferrable(op) && op.info.outputs[0].type) largest.donate();
}

/**
 * The results of an eager op. Copying out a large one costs several elementwise ops, so
 * the result of such an op is left in the core, until it is read.
 */
export function unmarshalResults(op: Op, inputs: readonly Tensor[]): Tensor[] {
  const pointer = marshalledCount() === 1 && marshalledTensor(0);
  const bytes = pointer && largeBytes(pointer);
  if (bytes && isDeferrable(op)) {
    const spec = tensorSpec(pointer);
    const storage = LargeStorage.defer(pointer, spec, bytes, op.id, inputs);
    if (storage) return [new EagerTensor(spec.code, spec.dims!, storage)];
  }
  return unmarshalTensors();
}
