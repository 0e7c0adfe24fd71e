// Casts and identities: ops that pass a tensor's elements on: as they are, or in another dtype.
import { checkDType, type DType } from "../base/dtype.js";
import { type Shape, spec } from "../base/spec.js";
import { apply } from "../dispatch/apply.js";
import { type TensorLike, toDType, toTensor } from "../dispatch/convert.js";
import { castWeak } from "../dispatch/weak.js";
import { maxRank } from "../generated/schema.js";
import { firstTensor } from "../values/elements.js";
import type { Tensor } from "../values/tensor.js";
import { ops } from "../wasm/op.js";

/** Plain numbers are float64, and would be rounded by a first step through the default, float32. */
function toCastable(x: TensorLike, dtype: DType): Tensor {
  let first: unknown = x;
  for (let depth = 0; Array.isArray(first) && depth <= maxRank; depth++) first = first[0];
  const isExact = typeof first === "number" && dtype !== "float32" && !firstTensor(x);
  return isExact ? toDType(x, "float64", "cast") : toTensor(x, "cast");
}

/**
 * Converts to another dtype. Casts to integers round towards zero and saturate, and NaN gives 0. A
 * complex number loses its imaginary part, but as a bool it is true unless it is 0.
 */
export function cast(x: TensorLike, dtype: DType): Tensor {
  checkDType("cast", dtype);
  const input = toCastable(x, dtype);
  if (input.weak) return castWeak(input, dtype);
  if (input.dtype === "complex64" && dtype === "bool") {
    return apply(ops.NotEqual, [input, toDType(0, "complex64", "cast")]);
  }
  if (input.dtype !== dtype) return apply(ops.Cast, [input], { DstT: dtype });
  return input.operand();
}

/** The same elements, through a node of their own. Of a variable, its present value. */
export const identity = (x: TensorLike): Tensor => apply(ops.Identity, [toTensor(x, "identity")]);

/** The same elements, which gradients treat as constants. */
export const stopGradient = (x: TensorLike): Tensor =>
  apply(ops.StopGradient, [toTensor(x, "stopGradient")]);

/** Tells a trace more of a shape than it could infer, and checks that at each run. */
export function ensureShape(
  x: TensorLike,
  shape: Shape | readonly (number | null)[] | null,
): Tensor {
  const input = toTensor(x, "ensureShape");
  return apply(ops.EnsureShape, [input], { shape: spec(shape, input.dtype) });
}
