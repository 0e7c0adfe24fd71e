// Weak tensors. A plain number that has to enter a graph, as the state of a loop does, becomes a
// float with this mark, and still acts as a plain number: it takes the dtype of the tensor that it
// meets, and may be an index.
import type { Shaped } from "../base/spec.js";
import type { Tensor } from "./tensor.js";

/** "whole": known to be an integer, of any size. */
export type Weakness = "whole" | "real";

export const weaknessOf = (value: number): Weakness => (value === (value | 0) ? "whole" : "real");

/** `x` must be new, so that nobody holds it as an ordinary tensor. */
export function markWeak(x: Tensor, weakness: Weakness): Tensor {
  x.weak = weakness;
  return x;
}

/** Whether `x` is a number that is kept in a float32, which may have rounded it. */
export const isNarrow = (x: Tensor): boolean => x.weak !== undefined && x.dtype === "float32";

/** A float64 stays weak across a call of a traced function. A float32 is an ordinary one there. */
export function wideWeakness(x: Shaped): Weakness | undefined {
  const { weak } = x as Tensor;
  return weak && x.dtype === "float64" ? weak : undefined;
}

/** What is known of a value that may be any of `xs`. Undefined unless they are all weak. */
export function commonWeakness(xs: readonly Tensor[]): Weakness | undefined {
  if (!xs.every((x) => x.weak)) return undefined;
  return xs.some((x) => x.weak === "real") ? "real" : "whole";
}

const MAKES_WHOLE = /^(Floor|Ceil|Round|FloorDiv|Sign)$/;
const KEEPS_WHOLE =
  /^(AddV2|Sub|Mul|Neg|Abs|Square|FloorMod|Maximum|Minimum|SelectV2|Pack|Range|Identity|Reshape|GatherV2)$/;

/** The result of an op is weak if each input of its dtype is. */
export function inheritWeakness(result: Tensor, op: string, inputs: readonly Tensor[]): void {
  const data = inputs.filter((x) => x.code === result.code);
  const weakness = data.length > 0 && commonWeakness(data);
  if (weakness)
    result.weak = MAKES_WHOLE.test(op) ? "whole" : KEEPS_WHOLE.test(op) ? weakness : "real";
}
