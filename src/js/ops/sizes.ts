// A tensor's measures at run time. They are not methods: the properties of these names tell what is
// known while tracing.
import { apply, ops } from "../apply.js";
import { type TensorLike, toTensor } from "../convert.js";
import type { Tensor } from "../tensor.js";

/** The sizes of `x` at run time, as an int32 vector. */
export const shape = (x: TensorLike): Tensor => apply(ops.Shape, [toTensor(x, "shape")]);

/** The number of axes of `x` at run time, as an int32 scalar. */
export const rank = (x: TensorLike): Tensor => apply(ops.Rank, [toTensor(x, "rank")]);

/** The number of elements of `x` at run time, as an int32 scalar. */
export const size = (x: TensorLike): Tensor => apply(ops.Size, [toTensor(x, "size")]);
