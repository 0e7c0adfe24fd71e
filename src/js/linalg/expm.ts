// The matrix exponential, by scaling and squaring (Higham, 2005).
import { describe, invalid } from "../base/errors.js";
import { whileLoop } from "../control/loop.js";
import type { TensorLike } from "../dispatch/convert.js";
import { pow } from "../ops/arithmetic.js";
import { where } from "../ops/logic.js";
import type { Tensor } from "../values/tensor.js";
import { identityFor, operands } from "./matrices.js";
import { solve } from "./solve.js";

const DEGREE = 13;
/** Up to this 1-norm, the Padé approximant of that degree is exact in float64. */
const LARGEST_NORM = 5.371920351148152;

/** The coefficients of its numerator. */
const COEFFICIENTS = [1];
for (let k = 1; k <= DEGREE; k++) {
  COEFFICIENTS.push((COEFFICIENTS[k - 1] * (DEGREE - k + 1)) / (k * (2 * DEGREE - k + 1)));
}

function pade(a: Tensor): Tensor {
  const a2 = a.matmul(a);
  const a4 = a2.matmul(a2);
  const a6 = a4.matmul(a2);
  const identity = identityFor(a);
  const combined = (first: number) =>
    [a2, a4, a6]
      .map((power, i) => power.mul(COEFFICIENTS[first + 2 * i]))
      .reduce((x, y) => x.add(y));
  /** The terms of every second degree, from `first` on, over `a` to that power. */
  const series = (first: number) =>
    a6
      .matmul(combined(first + 8))
      .add(combined(first + 2))
      .add(identity.mul(COEFFICIENTS[first]));
  const [even, odd] = [series(0), a.matmul(series(1))];
  return solve(even.sub(odd), even.add(odd));
}

/** The matrix exponential, the sum of `aᵏ / k!`. */
export function expm(a: TensorLike): Tensor {
  const [given] = operands("linalg.expm", a);
  const [rows = -1, columns = -1] = given.dims?.slice(-2) ?? [];
  if (rows >= 0 && columns >= 0 && rows !== columns) {
    throw invalid(`linalg.expm: needs square matrices, got ${describe(given)}`);
  }
  // Each squaring doubles the relative error, so float32 would soon have no digits left.
  const x = given.cast("float64");
  const norm = x.stopGradient().abs().sum(-2, { keepDims: true }).max(-1, { keepDims: true });
  const needed = norm.div(LARGEST_NORM).log().div(Math.LN2).ceil().maximum(0);
  const squarings = where(needed.isFinite(), needed, 0).stopGradient();
  const [, result] = whileLoop(
    (left) => left.greater(0).any(),
    (left, y) => [left.sub(1), where(left.greater(0), y.matmul(y), y)],
    [squarings, pade(x.div(pow(2, squarings)))],
  );
  return result.cast(given.dtype);
}
