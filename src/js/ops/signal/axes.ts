// Work on the last axes of a tensor whose sizes, and whose rank too, a trace may not know.
import { describe, invalid } from "../../base/errors.js";
import { type TensorLike, toIndices, toTensor } from "../../dispatch/convert.js";
import { Tensor } from "../../values/tensor.js";
import { fixedInteger, sizeAlong, toInt32 } from "../arguments.js";
import { sub } from "../arithmetic.js";
import { zeros } from "../creation.js";
import { concat } from "../joining.js";
import { pad, reshape } from "../layout.js";
import { rank, shape } from "../sizes.js";
import { stridedSlice } from "../slicing.js";
import { larger, minus, type Size } from "../size-arithmetic.js";

/** A tensor with at least `axes` axes. */
export function toSignal(x: TensorLike, label: string, axes = 1): Tensor {
  const input = toTensor(x, label);
  if (!input.dims || input.dims.length >= axes) return input.operand();
  throw invalid(`${label}: needs a tensor of rank ${axes} or more, got ${describe(input)}`);
}

/** The same for a signal of real numbers. */
export function toRealSignal(x: TensorLike, label: string): Tensor {
  const input = toSignal(x, label);
  if (input.dtype === "float32") return input;
  const cure = input.dtype === "complex64" ? "take its real, imag or abs" : "cast it";
  throw invalid(`${label}: needs float32, got ${describe(input)}; ${cure}`);
}

/** A setting that is a whole number, and known while tracing. */
export function toLength(label: string, name: string, value: unknown, least = 1): number {
  const length = fixedInteger(label, name, value);
  if (length >= least && length < 2 ** 31) return length;
  throw invalid(`${label}: ${name} must be from ${least} to 2^31 - 1, got ${length}`);
}

/** The same for one that a graph may also compute. */
export function toSize(label: string, name: string, value: unknown, least = 1): Size {
  const given = value instanceof Tensor ? toIndices(value, label).operand() : value;
  return given instanceof Tensor && given.node
    ? toInt32(given)
    : toLength(label, name, given, least);
}

/** The shape of `x`, with `sizes` in the place of its last `count`. */
export function shapeWith(x: Tensor, count: number, sizes: readonly Size[]): Tensor {
  if (!x.dims)
    return concat([stridedSlice(shape(x), [null], [-count]), toIndices(sizes, "reshape")]);
  const batch = x.dims.slice(0, -count).map((_, axis) => sizeAlong(x, axis));
  return toIndices([...batch, ...sizes], "reshape");
}

/** `x`, with `sizes` in the place of its last `count` axes. */
export const reshapeLast = (x: Tensor, count: number, sizes: readonly Size[]): Tensor =>
  reshape(x, shapeWith(x, count, sizes));

/** Python's `x[..., begin:end:step]`. */
export function sliceLast(x: Tensor, begin: Size, end: Size | null, step = 1): Tensor {
  const isWhole =
    begin === 0 && step === 1 && (end === null || (end === x.dims?.at(-1) && end !== -1));
  return isWhole
    ? x
    : stridedSlice(x, [0, begin], [0, end], { strides: [1, step], ellipsisMask: 1 });
}

/** Pads the last axes of `x`, with an amount before and one after for each. */
export function padLast(
  x: Tensor,
  amounts: readonly (readonly Size[])[],
  value?: TensorLike,
): Tensor {
  if (amounts.flat().every((amount) => amount === 0)) return x;
  const all = x.dims
    ? [...x.dims.slice(amounts.length).map(() => [0, 0]), ...amounts]
    : concat([zeros([sub(rank(x), amounts.length), 2], "int32"), amounts]);
  return pad(x, all, { value });
}

/** `x`, with zeros at the end of each of its last axes that is shorter than its length. */
export const padUpTo = (x: Tensor, lengths: readonly Size[]): Tensor =>
  padLast(
    x,
    lengths.map((length, i) => [0, larger(minus(length, sizeAlong(x, i - lengths.length)), 0)]),
  );

/** `x`, cut or padded with zeros so that its last axis has `length`. */
export const resizeLast = (x: Tensor, length: Size): Tensor =>
  sliceLast(padUpTo(x, [length]), 0, length);
