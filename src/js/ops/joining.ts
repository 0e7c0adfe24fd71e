// Ops that make one tensor from a list of them.
import { describe, invalid } from "../base/errors.js";
import { apply } from "../dispatch/apply.js";
import { alike, type TensorLike, toIndices } from "../dispatch/convert.js";
import type { Tensor } from "../values/tensor.js";
import { ops } from "../wasm/op.js";
import {
  type AxisOptions,
  fixedInteger,
  type Index,
  normalAxis,
  numbers,
  type Settings,
  settings,
} from "./arguments.js";
import { identity } from "./values.js";

function listOf(label: string, tensors: readonly TensorLike[]): readonly TensorLike[] {
  if (Array.isArray(tensors) && tensors.length > 0) return tensors;
  throw invalid(`${label}: expected an array of at least one tensor, got ${describe(tensors)}`);
}

/** Joins tensors along an axis that they have, the first by default. */
export function concat(
  tensors: readonly TensorLike[],
  ...rest: Settings<Index, AxisOptions>
): Tensor {
  const { axis = 0 } = settings<AxisOptions>("concat", rest, ["axis"]);
  const parts = alike(listOf("concat", tensors), "concat");
  const along = toIndices(axis, "concat");
  if (parts.length > 1) return apply(ops.ConcatV2, [...parts, along]);
  if (parts[0].dims && typeof axis === "number") normalAxis("concat", axis, parts[0].dims.length);
  return identity(parts[0]);
}

/** Joins tensors of one shape along a new axis, the first by default. */
export function stack(
  tensors: readonly TensorLike[],
  ...rest: Settings<Index, AxisOptions>
): Tensor {
  const { axis = 0 } = settings<AxisOptions>("stack", rest, ["axis"]);
  return apply(ops.Pack, alike(listOf("stack", tensors), "stack"), {
    axis: fixedInteger("stack", "axis", axis),
  });
}

/** The sum of tensors of one shape. */
export const addN = (tensors: readonly TensorLike[]): Tensor =>
  apply(ops.AddN, numbers(listOf("addN", tensors), "addN"));
