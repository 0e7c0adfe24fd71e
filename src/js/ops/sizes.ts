// A tensor's measures at run time. Its properties of the same names tell what is known while tracing.
import { apply } from "../dispatch/apply.js";
import { tensor, type TensorLike, toIndices, toTensor } from "../dispatch/convert.js";
import type { Tensor } from "../values/tensor.js";
import { ops } from "../wasm/op.js";
import { fixedInteger, normalAxis } from "./arguments.js";

/** The sizes of `x` at run time, as an int32 vector. */
export const shape = (x: TensorLike): Tensor => apply(ops.Shape, [toTensor(x, "shape")]);

/** The number of axes of `x` at run time, as an int32 scalar. */
export const rank = (x: TensorLike): Tensor => apply(ops.Rank, [toTensor(x, "rank")]);

/** The number of elements of `x` at run time, as an int32 scalar. */
export const size = (x: TensorLike): Tensor => apply(ops.Size, [toTensor(x, "size")]);

/** The size of `x` along an axis at run time, as an int32 scalar. */
export function dim(x: TensorLike, axis: number): Tensor {
  const input = toTensor(x, "dim");
  const given = fixedInteger("dim", "axis", axis);
  const at = input.dims ? normalAxis("dim", given, input.dims.length) : given;
  const known = input.dims?.[at] ?? -1;
  if (known >= 0) return tensor(known, { dtype: "int32" });
  const bounds = [at, at + 1, 1].map((n) => toIndices([n], "dim"));
  return apply(ops.StridedSlice, [shape(input), ...bounds], { shrink_axis_mask: 1 });
}
