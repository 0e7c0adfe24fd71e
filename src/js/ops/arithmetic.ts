// Arithmetic on pairs of elements. The operands broadcast, and have one dtype: a JS number takes
// that of the tensor beside it.
import { invalid } from "../base/errors.js";
import { apply } from "../dispatch/apply.js";
import { alike, type TensorLike } from "../dispatch/convert.js";
import type { Tensor } from "../values/tensor.js";
import { ops } from "../wasm/op.js";
import { inexact, numbers } from "./arguments.js";
import { identity } from "./values.js";

/** x + y. */
export const add = (x: TensorLike, y: TensorLike): Tensor =>
  apply(ops.AddV2, numbers([x, y], "add"));

/** x - y. */
export const sub = (x: TensorLike, y: TensorLike): Tensor => apply(ops.Sub, numbers([x, y], "sub"));

/** x * y. */
export const mul = (x: TensorLike, y: TensorLike): Tensor => apply(ops.Mul, numbers([x, y], "mul"));

/** x / y, of floats or complex numbers. Integers have `floorDiv`. */
export const div = (x: TensorLike, y: TensorLike): Tensor =>
  apply(ops.RealDiv, inexact([x, y], "div", ", or use floorDiv"));

/** x / y, but 0 where `y` is 0. */
export const divNoNan = (x: TensorLike, y: TensorLike): Tensor =>
  apply(ops.DivNoNan, inexact([x, y], "divNoNan"));

/** x / y, rounded down. Dividing an integer by zero is an error. */
export const floorDiv = (x: TensorLike, y: TensorLike): Tensor =>
  apply(ops.FloorDiv, numbers([x, y], "floorDiv"));

/** What `floorDiv` leaves over. It has the sign of `y`, unlike the `%` of JavaScript. */
export const mod = (x: TensorLike, y: TensorLike): Tensor =>
  apply(ops.FloorMod, numbers([x, y], "mod"));

/** `x` to the power `y`. */
export const pow = (x: TensorLike, y: TensorLike): Tensor => apply(ops.Pow, numbers([x, y], "pow"));

/** (x - y)². */
export const squaredDifference = (x: TensorLike, y: TensorLike): Tensor =>
  apply(ops.SquaredDifference, numbers([x, y], "squaredDifference"));

/** The larger of each pair, or NaN if either is. */
export const maximum = (x: TensorLike, y: TensorLike): Tensor =>
  apply(ops.Maximum, alike([x, y], "maximum"));

/** The smaller of each pair, or NaN if either is. */
export const minimum = (x: TensorLike, y: TensorLike): Tensor =>
  apply(ops.Minimum, alike([x, y], "minimum"));

/** The angle of the point (x, y), from -π to π. */
export const atan2 = (y: TensorLike, x: TensorLike): Tensor =>
  apply(ops.Atan2, alike([y, x], "atan2"));

/** Holds each element between `min` and `max`. A bound of null leaves that side open. */
export function clip(x: TensorLike, min: TensorLike | null, max: TensorLike | null): Tensor {
  if (typeof min === "number" && typeof max === "number" && min > max) {
    throw invalid(`clip: min ${min} is above max ${max}`);
  }
  if (min === null && max === null) return identity(x);
  const [input, low, high] = alike(
    [x, min === null ? max! : min, max === null ? min! : max],
    "clip",
  );
  const capped = max === null ? input : minimum(input, high);
  return min === null ? capped : maximum(capped, low);
}
