// Tensors and specs, between the core and files.
import { Spec, type Tensor } from "../../index.js";
import { CODES, EagerTensor, PackedStrings, toDims } from "../../internal.js";
import { type Dims, dimsOf, dtypeOf } from "./dtypes.js";
import type { Message } from "./protobuf.js";
import type { RawTensor } from "./values.js";

const checkedDims = (dims: Dims) =>
  toDims("a shape in the model", dims?.map((size) => (size === -1 ? null : size)) ?? null);

export function tensorOf({ dtype, shape, elements }: RawTensor): EagerTensor {
  const storage = Array.isArray(elements) ? PackedStrings.of(elements) : elements;
  return new EagerTensor(CODES[dtype], checkedDims(shape)!, storage);
}

/** The elements that a tensor or a variable has now. */
export function rawTensorOf(tensor: Tensor): RawTensor {
  const value = tensor.concrete("save");
  const { dtype, dims: shape, elements } = value;
  return { dtype, shape, elements: elements instanceof PackedStrings ? value.bytes() : elements };
}

/**
 * A handle's shape is left unknown: the file gives the scalar shape of the handle, not its
 * content's.
 */
export function specIn(type: number, shape: Message<"Shape"> | undefined, name?: string): Spec {
  const dtype = dtypeOf(type);
  const isHandle = dtype === "resource" || dtype === "variant";
  return new Spec(CODES[dtype], isHandle ? null : checkedDims(dimsOf(shape)), 0, name);
}
