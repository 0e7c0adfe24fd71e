// Making weak tensors of plain numbers, and giving them a dtype.
import type { DType } from "../base/dtype.js";
import { scope } from "../graph/scope.js";
import { fromScalar } from "../values/elements.js";
import type { Tensor } from "../values/tensor.js";
import { markWeak, weaknessOf } from "../values/weak.js";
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

/** Floats as integers. One that is not whole is an error, at run time if need be. */
export function toWhole(x: Tensor, dtype: DType, label: string): Tensor {
  const whole = castTo(x, dtype);
  if (x.weak === "whole") return whole;
  let fits = apply(ops.Equal, [castTo(whole, x.dtype), x]);
  if (fits.dims?.length !== 0) {
    const [all, first] = [-1, 0].map((n) => constant(n, "int32", label));
    fits = apply(ops.All, [apply(ops.Reshape, [fits, apply(ops.Pack, [all])]), first]);
  }
  const message = constant(`${label}: a number does not fit ${dtype}:`, "string", label);
  applyAll(ops.Assert, [fits, message, x]);
  return whole;
}

/** How many times a weak float32 has taken another dtype. */
export let narrowMeetings = 0;

/** A weak tensor as an ordinary one of a numeric dtype. */
export function strengthen(x: Tensor, dtype: DType, label: string): Tensor {
  if (x.dtype === "float32" && dtype !== "float32") narrowMeetings++;
  const origin = origins.get(x);
  if (origin !== undefined) return constant(origin, dtype, label);
  return dtype.startsWith("float") ? castTo(x, dtype) : toWhole(x, dtype, label);
}

/** A weak tensor as a weak float64. */
export function widenWeak(x: Tensor): Tensor {
  if (x.dtype === "float64") return x;
  const wide = markWeak(strengthen(x, "float64", ""), x.weak!);
  if (origins.has(x)) origins.set(wide, origins.get(x)!);
  return wide;
}
