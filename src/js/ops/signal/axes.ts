// Work on the last axes of a tensor whose sizes, and whose rank too, a trace may not know.
import { describe, invalid } from "../../base/errors.js";
import { type TensorLike, toTensor } from "../../dispatch/convert.js";
import type { Tensor } from "../../values/tensor.js";
import { fixedInteger, type Index, toVector } from "../arguments.js";
import { maximum, sub } from "../arithmetic.js";
import { zeros } from "../creation.js";
import { concat } from "../joining.js";
import { pad, reshape } from "../layout.js";
import { dim, rank, shape } from "../sizes.js";
import { stridedSlice } from "../slicing.js";

/** A tensor with at least `axes` axes. */
export function toSignal(x: TensorLike, label: string, axes = 1): Tensor {
  const input = toTensor(x, label);
  if (!input.dims || input.dims.length >= axes) return input.operand();
  throw invalid(`${label}: needs a tensor of rank ${axes} or more, got ${describe(input)}`);
}

/** A setting that is a whole number, and known while tracing. */
export function toLength(label: string, name: string, value: unknown, least = 1): number {
  const length = fixedInteger(label, name, value);
  if (length >= least && length < 2 ** 31) return length;
  throw invalid(`${label}: ${name} must be from ${least} to 2^31 - 1, got ${length}`);
}

/** `x`, with `sizes` in the place of its last `count` axes. */
export function reshapeLast(x: Tensor, count: number, sizes: readonly Index[]): Tensor {
  return reshape(x, concat([batchShape(x, count), toVector(sizes, "reshape")]));
}

/** The sizes of all but the last `count` axes. */
export const batchShape = (x: Tensor, count: number): Tensor =>
  stridedSlice(shape(x), [null], [-count]);

/** Python's `x[..., begin:end:step]`. */
export const sliceLast = (x: Tensor, begin: Index, end: Index | null, step = 1): Tensor =>
  stridedSlice(x, [0, begin], [0, end], { strides: [1, step], ellipsisMask: 1 });

/** Pads the last axes of `x`, with an amount before and one after for each. */
export function padLast(
  x: Tensor,
  amounts: readonly (readonly [Index, Index])[],
  value?: TensorLike,
): Tensor {
  const batch = zeros([sub(rank(x), amounts.length), 2], "int32");
  return pad(x, concat([batch, amounts]), { value });
}

/** `x`, with zeros at the end of each of its last axes that is shorter than its length. */
export function padUpTo(x: Tensor, lengths: readonly Index[]): Tensor {
  const axes = lengths.map((length, i) => ({ length, axis: i - lengths.length }));
  const isLong = ({ length, axis }: (typeof axes)[number]) =>
    typeof length === "number" && (x.dims?.at(axis) ?? -1) >= length;
  if (axes.every(isLong)) return x;
  return padLast(
    x,
    axes.map(({ length, axis }) => [0, maximum(sub(length, dim(x, axis)), 0)]),
  );
}

/** `x`, cut or padded with zeros so that its last axis has `length`. */
export const resizeLast = (x: Tensor, length: Index): Tensor =>
  sliceLast(padUpTo(x, [length]), 0, length);
