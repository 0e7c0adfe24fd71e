// The matrix exponential, by scaling and squaring (Higham, 2005).
//
// One large element makes the scaling take the others far below 1, where adding the identity would
// round them away. So the powers are held without it: as a matrix, and a diagonal of ones and zeros.
import { describe, invalid } from "../base/errors.js";
import { whileLoop } from "../control/loop.js";
import type { TensorLike } from "../dispatch/convert.js";
import { pow } from "../ops/arithmetic.js";
import { where } from "../ops/logic.js";
import { refuseExtra } from "../ops/arguments.js";
import type { Tensor } from "../values/tensor.js";
import { diag, diagPart } from "./diagonals.js";
import { identityFor, operands } from "./matrices.js";
import { solve } from "./solve.js";

const DEGREE = 7;
/**
 * Up to this 1-norm, the Padé approximant of that degree is exact in float64. Its denominator also
 * has a dominant diagonal, so no pivoting mixes rows of unlike scales.
 */
const LARGEST_NORM = 0.95;

/** The coefficients of its numerator. */
const COEFFICIENTS = [1];
for (let k = 1; k <= DEGREE; k++) {
  COEFFICIENTS.push((COEFFICIENTS[k - 1] * (DEGREE - k + 1)) / (k * (2 * DEGREE - k + 1)));
}

/** exp(a) - I */
function pade(a: Tensor): Tensor {
  const a2 = a.matmul(a);
  const a4 = a2.matmul(a2);
  const powers = [identityFor(a), a2, a4, a4.matmul(a2)];
  /** The terms of every second degree, from `first` on, over `a` to that power. */
  const series = (first: number) =>
    powers.map((power, i) => power.mul(COEFFICIENTS[first + 2 * i])).reduce((x, y) => x.add(y));
  const odd = a.matmul(series(1));
  return solve(series(0).sub(odd), odd.mul(2));
}

/** Squares `y + diag(ones)`. Where the diagonal decays, its 1 moves into `y` before they cancel. */
function square(y: Tensor, ones: Tensor): [y: Tensor, ones: Tensor] {
  const squared = y.matmul(y).add(y.mul(ones.expandDims(-1).add(ones.expandDims(-2))));
  const moved = where(diagPart(squared).less(-0.5), ones, 0);
  return [squared.add(diag(moved)), ones.sub(moved)];
}

/** The matrix exponential, the sum of `aᵏ / k!`. */
export function expm(a: TensorLike, ...rest: []): Tensor {
  refuseExtra("linalg.expm", rest);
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
  const start = pade(x.mul(pow(0.5, squarings)));
  const [, y, ones] = whileLoop(
    (left) => left.greater(0).any(),
    (left, y, ones) => {
      const [next, kept] = square(y, ones);
      const goesOn = left.greater(0);
      return [left.sub(1), where(goesOn, next, y), where(goesOn.squeeze(-1), kept, ones)];
    },
    [squarings, start, diagPart(start).onesLike()],
  );
  return y.add(diag(ones)).cast(given.dtype);
}
