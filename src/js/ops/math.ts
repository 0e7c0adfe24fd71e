// Functions of one number, applied to each element.
import { apply } from "../dispatch/apply.js";
import { type TensorLike, toTensor } from "../dispatch/convert.js";
import type { Tensor } from "../values/tensor.js";
import { ops } from "../wasm/op.js";
import { inexact, numbers, refuseExtra, unary } from "./arguments.js";

/** -x. */
export const neg = (x: TensorLike): Tensor => apply(ops.Neg, numbers([x], "neg"));

/** The absolute value. That of complex64 is float32. */
export function abs(x: TensorLike): Tensor {
  const input = toTensor(x, "abs");
  return apply(input.dtype === "complex64" ? ops.ComplexAbs : ops.Abs, [input]);
}

/** -1, 0 or 1, by the sign of `x`. */
export const sign = (x: TensorLike): Tensor => unary(ops.Sign, x);

/** Rounds down. */
export const floor = (x: TensorLike): Tensor => unary(ops.Floor, x);

/** Rounds up. */
export const ceil = (x: TensorLike): Tensor => unary(ops.Ceil, x);

/** Rounds to the nearest whole number, and halves to the even one. */
export const round = (x: TensorLike): Tensor => unary(ops.Round, x);

/** x². */
export const square = (x: TensorLike): Tensor => apply(ops.Square, numbers([x], "square"));

/** The square root. */
export const sqrt = (x: TensorLike): Tensor => unary(ops.Sqrt, x);

/** 1 / sqrt(x). */
export const rsqrt = (x: TensorLike): Tensor => unary(ops.Rsqrt, x);

/** 1 / x. */
export const reciprocal = (x: TensorLike): Tensor =>
  apply(ops.Reciprocal, inexact([x], "reciprocal"));

/** e to the power `x`. */
export const exp = (x: TensorLike): Tensor => unary(ops.Exp, x);

/** exp(x) - 1, accurate near zero. */
export const expm1 = (x: TensorLike): Tensor => unary(ops.Expm1, x);

/** The natural logarithm. */
export const log = (x: TensorLike): Tensor => unary(ops.Log, x);

/** log(1 + x), accurate near zero. */
export const log1p = (x: TensorLike): Tensor => unary(ops.Log1p, x);

/** The sine, of radians. */
export const sin = (x: TensorLike): Tensor => unary(ops.Sin, x);

/** The cosine, of radians. */
export const cos = (x: TensorLike): Tensor => unary(ops.Cos, x);

/** The tangent, of radians. */
export const tan = (x: TensorLike): Tensor => unary(ops.Tan, x);

/** The inverse sine, in radians. */
export const asin = (x: TensorLike): Tensor => unary(ops.Asin, x);

/** The inverse cosine, in radians. */
export const acos = (x: TensorLike): Tensor => unary(ops.Acos, x);

/** The inverse tangent, in radians. */
export const atan = (x: TensorLike): Tensor => unary(ops.Atan, x);

/** The hyperbolic sine. */
export const sinh = (x: TensorLike): Tensor => unary(ops.Sinh, x);

/** The hyperbolic cosine. */
export const cosh = (x: TensorLike): Tensor => unary(ops.Cosh, x);

/** The hyperbolic tangent. */
export const tanh = (x: TensorLike): Tensor => unary(ops.Tanh, x);

/** The inverse hyperbolic sine. */
export const asinh = (x: TensorLike): Tensor => unary(ops.Asinh, x);

/** The inverse hyperbolic cosine. */
export const acosh = (x: TensorLike): Tensor => unary(ops.Acosh, x);

/** The inverse hyperbolic tangent. */
export const atanh = (x: TensorLike): Tensor => unary(ops.Atanh, x);

/** The error function. */
export const erf = (x: TensorLike): Tensor => unary(ops.Erf, x);

/** 1 - erf(x), accurate for large `x`. */
export const erfc = (x: TensorLike): Tensor => unary(ops.Erfc, x);

/** The inverse of `erf`. */
export function erfinv(x: TensorLike, ...rest: []): Tensor {
  refuseExtra("erfinv", rest);
  return unary(ops.Erfinv, x);
}

/** The logarithm of the absolute value of the gamma function: `lgamma(n + 1)` is log(n!). */
export function lgamma(x: TensorLike, ...rest: []): Tensor {
  refuseExtra("lgamma", rest);
  return unary(ops.Lgamma, x);
}

/** The derivative of `lgamma`. */
export function digamma(x: TensorLike, ...rest: []): Tensor {
  refuseExtra("digamma", rest);
  return unary(ops.Digamma, x);
}
