// The scalars and constant tensors that several ops are made from.
import type { DType } from "../base/dtype.js";
import { invalid } from "../base/errors.js";
import { apply } from "../dispatch/apply.js";
import { beforeCast, type TensorLike, toDType } from "../dispatch/convert.js";
import { EagerTensor, type Tensor } from "../values/tensor.js";
import { ops } from "../wasm/op.js";
import { type Indices, toVector } from "./arguments.js";
import { cast } from "./values.js";

/** The option of an op that can make several dtypes. */
export interface DTypeOptions {
  /** The dtype of the result. */
  dtype?: DType;
}

/** The zero or the one of a dtype. */
export function constantOf(value: 0 | 1, dtype: DType, label: string): Tensor {
  if (dtype === "string" && value === 1) throw invalid(`${label}: no string stands for one`);
  return toDType(dtype === "string" ? "" : dtype === "bool" ? value === 1 : value, dtype, label);
}

/** A JS value in `dtype`, if it fits, or a tensor cast to it. */
export const converted = (value: TensorLike, dtype: DType, label: string): Tensor =>
  cast(beforeCast(value, dtype, label), dtype);

export function filled(shape: Indices, value: Tensor, label: string): Tensor {
  const sizes = toVector(shape, label);
  const negative =
    sizes instanceof EagerTensor &&
    Array.from<number | bigint>(sizes.view<Int32Array>()).find((n) => n < 0);
  if (negative) throw invalid(`${label}: a size cannot be negative, got ${negative}`);
  return apply(ops.Fill, [sizes, value]);
}
