// Ops on the bits of integers. The operands broadcast, and have one dtype.
import { apply } from "../dispatch/apply.js";
import { alike, type TensorLike, toDType } from "../dispatch/convert.js";
import { Tensor } from "../values/tensor.js";
import { type Op, ops } from "../wasm/op.js";
import { refuseExtra } from "./arguments.js";

/** Numbers that meet no tensor's dtype are int32. */
function onIntegers(op: Op, x: TensorLike, y: TensorLike, rest: []): Tensor {
  refuseExtra(op.label, rest);
  const isNumber = (value: unknown) =>
    value instanceof Tensor ? value.weak : typeof value === "number";
  const first = isNumber(x) && isNumber(y) ? toDType(x, "int32", op.label) : x;
  return apply(op, alike([first, y], op.label));
}

/** The bits that are set in both. */
export const bitwiseAnd = (x: TensorLike, y: TensorLike, ...rest: []): Tensor =>
  onIntegers(ops.BitwiseAnd, x, y, rest);

/** The bits that are set in either. */
export const bitwiseOr = (x: TensorLike, y: TensorLike, ...rest: []): Tensor =>
  onIntegers(ops.BitwiseOr, x, y, rest);

/** The bits that are set in just one. */
export const bitwiseXor = (x: TensorLike, y: TensorLike, ...rest: []): Tensor =>
  onIntegers(ops.BitwiseXor, x, y, rest);

/** x << count. The count is held between 0 and one less than the dtype's width. */
export const leftShift = (x: TensorLike, count: TensorLike, ...rest: []): Tensor =>
  onIntegers(ops.LeftShift, x, count, rest);

/** x >> count, which keeps the sign. The count is held as in `leftShift`. */
export const rightShift = (x: TensorLike, count: TensorLike, ...rest: []): Tensor =>
  onIntegers(ops.RightShift, x, count, rest);
