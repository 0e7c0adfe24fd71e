// Arithmetic on sizes. It adds nodes to a graph only for those that a trace does not know.
import type { Tensor } from "../values/tensor.js";
import { add, floorDiv, maximum, mod, mul, sub } from "./arithmetic.js";

/** A number where it is known, and otherwise an int32 scalar. */
export type Size = number | Tensor;

const lifted =
  (known: (a: number, b: number) => number, op: (a: Size, b: Size) => Tensor) =>
  (a: Size, b: Size): Size =>
    typeof a === "number" && typeof b === "number" ? known(a, b) : op(a, b);

export const plus = lifted((a, b) => a + b, add);
export const minus = lifted((a, b) => a - b, sub);
export const times = lifted((a, b) => a * b, mul);
export const quotient = lifted((a, b) => Math.floor(a / b), floorDiv);
/** It has the sign of the divisor. */
export const remainder = lifted((a, b) => ((a % b) + b) % b, mod);
export const larger = lifted(Math.max, maximum);
