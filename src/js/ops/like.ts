// Creation from a tensor: ops that make a tensor after the shape of another.
import type { DType } from "../base/dtype.js";
import { apply } from "../dispatch/apply.js";
import { alike, type TensorLike, toIndices, toTensor } from "../dispatch/convert.js";
import type { Tensor } from "../values/tensor.js";
import { ops } from "../wasm/op.js";
import {
  fixedInteger,
  type Index,
  knownShape,
  type Settings,
  settings,
  toInt32,
} from "./arguments.js";
import { constantOf, converted, type DTypeOptions, filled } from "./constants.js";
import { shape } from "./sizes.js";

/** With a known shape the result does not depend on `x`, so it can start a variable in a trace. */
function like(label: string, value: 0 | 1, x: TensorLike, rest: readonly unknown[]): Tensor {
  const model = toTensor(x, label);
  const { dtype = model.dtype } = settings<DTypeOptions>(label, rest, ["dtype"]);
  return filled(knownShape(model) ?? shape(model), constantOf(value, dtype, label), label);
}

/** Zeros in the shape of `x`, and by default in its dtype. */
export const zerosLike = (x: TensorLike, ...rest: Settings<DType, DTypeOptions>): Tensor =>
  like("zerosLike", 0, x, rest);

/** Ones in the shape of `x`, and by default in its dtype. */
export const onesLike = (x: TensorLike, ...rest: Settings<DType, DTypeOptions>): Tensor =>
  like("onesLike", 1, x, rest);

interface OneHotOptions extends DTypeOptions {
  /** The scalar at each index, 1 by default. */
  onValue?: TensorLike;
  /** The scalar everywhere else, 0 by default. */
  offValue?: TensorLike;
  /** Where the new axis goes, last by default. */
  axis?: number;
}

/**
 * Turns each index into a row of `depth` zeros with a one at that index, in float32 by default. As
 * in TensorFlow, an index out of range gives a row of zeros.
 */
export function oneHot(
  indices: TensorLike,
  depth: Index,
  ...rest: [options?: OneHotOptions]
): Tensor {
  const label = "oneHot";
  const given = settings<OneHotOptions>(label, rest, ["onValue", "offValue", "axis", "dtype"]);
  const values = [given.onValue, given.offValue].filter((value) => value !== undefined);
  const dtype = given.dtype ?? (values.length > 0 ? alike(values, label)[0].dtype : "float32");
  const scalar = (value: TensorLike | undefined, usual: 0 | 1) =>
    value === undefined ? constantOf(usual, dtype, label) : converted(value, dtype, label);
  const inputs = [toIndices(indices, label), toInt32(toIndices(depth, label))];
  return apply(ops.OneHot, [...inputs, scalar(given.onValue, 1), scalar(given.offValue, 0)], {
    axis: fixedInteger(label, "axis", given.axis ?? -1),
  });
}
