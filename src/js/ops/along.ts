// Lets an op that works on the last axis work on any.
import { type TensorLike, toIndices, toTensor } from "../dispatch/convert.js";
import type { Tensor } from "../values/tensor.js";
import {
  everyAxis,
  fixedInteger,
  type Index,
  type Indices,
  normalAxis,
  toInt32,
} from "./arguments.js";
import { add, sub } from "./arithmetic.js";
import { gather } from "./indexing.js";
import { transpose } from "./layout.js";
import { equal, less, where } from "./logic.js";
import { rank } from "./sizes.js";

/** The permutation that exchanges `axis` with the last one; none if it is the last. */
function exchange(label: string, x: Tensor, axis: Index): Indices | undefined {
  if (axis === -1) return undefined;
  if (x.dims && typeof axis !== "object") {
    const last = x.dims.length - 1;
    const at = normalAxis(label, fixedInteger(label, "axis", axis), x.dims.length);
    return at === last ? undefined : x.dims.map((_, i) => (i === at ? last : i === last ? at : i));
  }
  const axes = everyAxis(x, label);
  const count = rank(x);
  const given = toInt32(toIndices(axis, label));
  // The gather refuses an axis that is out of range.
  const at = gather(axes, where(less(given, 0), add(given, count), given));
  const last = sub(count, 1);
  return where(equal(axes, at), last, where(equal(axes, last), at, axes));
}

/** Calls `op` with `axis` of `x` moved to the end, and moves it back in the result. */
export function alongLastAxis(
  label: string,
  x: TensorLike,
  axis: Index | undefined,
  op: (rows: Tensor) => Tensor,
): Tensor {
  const input = toTensor(x, label);
  const perm = exchange(label, input, axis ?? -1);
  return perm ? transpose(op(transpose(input, perm)), perm) : op(input);
}
