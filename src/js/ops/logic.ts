// Comparisons, which give bool tensors, and the ops that take those. Operands broadcast.
import { describe, invalid } from "../base/errors.js";
import { apply } from "../dispatch/apply.js";
import { alike, type TensorLike, toTensor } from "../dispatch/convert.js";
import type { Tensor } from "../values/tensor.js";
import { ops } from "../wasm/op.js";
import { unary } from "./arguments.js";

/** x == y, for every dtype. NaN equals nothing. */
export const equal = (x: TensorLike, y: TensorLike): Tensor =>
  apply(ops.Equal, alike([x, y], "equal"));

/** x != y, for every dtype. */
export const notEqual = (x: TensorLike, y: TensorLike): Tensor =>
  apply(ops.NotEqual, alike([x, y], "notEqual"));

/** x < y. */
export const less = (x: TensorLike, y: TensorLike): Tensor =>
  apply(ops.Less, alike([x, y], "less"));

/** x <= y. */
export const lessEqual = (x: TensorLike, y: TensorLike): Tensor =>
  apply(ops.LessEqual, alike([x, y], "lessEqual"));

/** x > y. */
export const greater = (x: TensorLike, y: TensorLike): Tensor =>
  apply(ops.Greater, alike([x, y], "greater"));

/** x >= y. */
export const greaterEqual = (x: TensorLike, y: TensorLike): Tensor =>
  apply(ops.GreaterEqual, alike([x, y], "greaterEqual"));

/** Whether each element is NaN. */
// biome-ignore lint/suspicious/noShadowRestrictedNames: the name that JavaScript has for it
export const isNaN = (x: TensorLike): Tensor => unary(ops.IsNan, x);

/** Whether each element is infinite. */
export const isInf = (x: TensorLike): Tensor => unary(ops.IsInf, x);

/** Whether each element is neither NaN nor infinite. */
// biome-ignore lint/suspicious/noShadowRestrictedNames: the name that JavaScript has for it
export const isFinite = (x: TensorLike): Tensor => unary(ops.IsFinite, x);

/** Whether both are true. */
export const logicalAnd = (x: TensorLike, y: TensorLike): Tensor =>
  apply(ops.LogicalAnd, alike([x, y], "logicalAnd"));

/** Whether either is true. */
export const logicalOr = (x: TensorLike, y: TensorLike): Tensor =>
  apply(ops.LogicalOr, alike([x, y], "logicalOr"));

/** Whether just one is true. */
export function logicalXor(x: TensorLike, y: TensorLike): Tensor {
  const operands = alike([x, y], "logicalXor");
  if (operands[0].dtype === "bool") return apply(ops.NotEqual, operands);
  throw invalid(`logicalXor: x must be bool, got ${describe(operands[0])}; cast it`);
}

/** The opposite of each element. */
export const logicalNot = (x: TensorLike): Tensor => unary(ops.LogicalNot, x);

/** The element of `a` where `condition` is true, and that of `b` where it is false. */
export const where = (condition: TensorLike, a: TensorLike, b: TensorLike): Tensor =>
  apply(ops.SelectV2, [toTensor(condition, "where"), ...alike([a, b], "where")]);
