// Making weak tensors of plain numbers, and giving them a dtype.
import { CODES, type DType, isInexactCode } from "../base/dtype.js";
import { scope } from "../graph/scope.js";
import { fromScalar } from "../values/elements.js";
import type { Tensor } from "../values/tensor.js";
import { isNarrow, markWeak, weaknessOf } from "../values/weak.js";
import { ops } from "../wasm/op.js";
import { apply, applyAll } from "./apply.js";

// The number that each was made of, which a float32 may have rounded.
const origins = new WeakMap<Tensor, number>();

function constant(value: unknown, dtype: DType, label: string): Tensor {
  const made = fromScalar(value, dtype, label);
  made.literal = scope !== undefined;
  return made;
}

export function weakNumber(value: number, dtype: DType = "float64"): Tensor {
  const made = markWeak(constant(value, dtype, ""), weaknessOf(value));
  origins.set(made, value);
  return made;
}

const castTo = (x: Tensor, dtype: DType) => applyAll(ops.Cast, [x], { DstT: dtype })[0];

const casts = new WeakSet<Tensor>();

/** What `cast` makes of a weak tensor: an ordinary one, even in the same dtype. */
export function castWeak(x: Tensor, dtype: DType): Tensor {
  const result = castTo(x, dtype);
  if (dtype !== "float32") casts.add(result);
  return result;
}

/** Whether `x` is a plain number that has met no tensor, and was only cast from the usual float32. */
export const isCastNumber = (x: Tensor): boolean => casts.has(x);

/** Stops the run, and shows `x`, unless all of `holds` is true. */
function check(holds: Tensor, message: string, x: Tensor): void {
  let all = holds;
  if (holds.dims?.length !== 0) {
    const [rest, first] = [-1, 0].map((n) => constant(n, "int32", ""));
    all = apply(ops.All, [apply(ops.Reshape, [holds, apply(ops.Pack, [rest])]), first]);
  }
  applyAll(ops.Assert, [all, constant(message, "string", ""), x]);
}

// From here on, adding 1 to a float32 may leave it as it was.
const FLOAT32_COUNTS = 2 ** 24;

/** Only of a small whole number is it sure that a float32 has not rounded it. */
function checkUnrounded(x: Tensor, dtype: DType, label: string): void {
  const isSmall = apply(ops.Less, [apply(ops.Abs, [x]), constant(FLOAT32_COUNTS, "float32", "")]);
  const isWhole = apply(ops.Equal, [apply(ops.Floor, [x]), x]);
  const message =
    `${label}: a number that was kept in a float32 can become ${dtype} only if it is whole and ` +
    `below 2^24; start it as df.tensor(n, {dtype: "${dtype}"}). It is`;
  check(apply(ops.LogicalAnd, [isSmall, isWhole]), message, x);
}

/** Floats as integers. One that does not fit is an error, at run time if need be. */
function toInteger(x: Tensor, dtype: DType, label: string): Tensor {
  const whole = castTo(x, dtype);
  if (isNarrow(x)) checkUnrounded(x, dtype, label);
  if (isNarrow(x) && dtype !== "uint8") return whole;
  const fits = apply(ops.Equal, [castTo(whole, x.dtype), x]);
  check(fits, `${label}: a number does not fit ${dtype}:`, x);
  return whole;
}

/** The same for an index. A cast saturates, so one that is too large is still out of range. */
export const toWhole = (x: Tensor, dtype: DType, label: string): Tensor =>
  x.weak === "whole" && !isNarrow(x) ? castTo(x, dtype) : toInteger(x, dtype, label);

/** A weak tensor as an ordinary one of a numeric dtype. */
export function strengthen(x: Tensor, dtype: DType, label: string): Tensor {
  const origin = origins.get(x);
  if (origin !== undefined) return constant(origin, dtype, label);
  if (!isInexactCode(CODES[dtype])) return toInteger(x, dtype, label);
  if (isNarrow(x) && dtype === "float64") checkUnrounded(x, dtype, label);
  return castTo(x, dtype);
}

/** A weak tensor as a weak float64. */
export function widenWeak(x: Tensor): Tensor {
  if (x.dtype === "float64") return x;
  const origin = origins.get(x);
  return origin === undefined ? markWeak(castTo(x, "float64"), x.weak!) : weakNumber(origin);
}
