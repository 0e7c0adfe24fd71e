// Ops that order elements, or find the distinct ones. NaN counts as larger than any number.
import { describe, invalid } from "../base/errors.js";
import { isFloat } from "../base/spec.js";
import { apply, applyAll } from "../dispatch/apply.js";
import { alike, type TensorLike, toIndices, toTensor } from "../dispatch/convert.js";
import type { Tensor } from "../values/tensor.js";
import { ops } from "../wasm/op.js";
import { alongLastAxis } from "./along.js";
import {
  type AxisOptions,
  choice,
  type Index,
  type Settings,
  settings,
  sizeAlong,
} from "./arguments.js";
import { floorDiv, maximum, sub } from "./arithmetic.js";
import { reshape, reverse } from "./layout.js";
import { equal, isNaN as isNan, where } from "./logic.js";
import { prod } from "./reduce.js";
import { dim, shape, size } from "./sizes.js";
import { slice, stridedSlice } from "./slicing.js";
import { assert } from "./text/print.js";

interface Found {
  values: Tensor;
  /** In int32. */
  indices: Tensor;
}

interface TopKOptions {
  /** How many to take, 1 by default. */
  k?: Index;
}

/** The `k` largest elements along the last axis, largest first, and where they are. */
export function topK(x: TensorLike, ...rest: Settings<Index, TopKOptions>): Found {
  const { k = 1 } = settings<TopKOptions>("topK", rest, ["k"]);
  const [values, indices] = applyAll(ops.TopKV2, [toTensor(x, "topK"), toIndices(k, "topK")]);
  return { values, indices };
}

interface SortOptions extends AxisOptions {
  /** Ascending by default. */
  direction?: "ascending" | "descending";
}

function ordered(
  label: string,
  part: keyof Found,
  x: TensorLike,
  rest: readonly unknown[],
): Tensor {
  const given = settings<SortOptions>(label, rest, ["axis", "direction"]);
  const direction = choice(label, "direction", given.direction, ["ascending", "descending"]);
  return alongLastAxis(label, x, given.axis, (rows) => {
    if (rows.rank === 0) throw invalid(`${label}: a scalar has no axis to sort along`);
    const length = sizeAlong(rows, -1);
    if (direction === "descending") return topK(rows, length)[part];
    // Reversing twice keeps ties in order, and unlike negating it suits every integer and NaN.
    const found = reverse(topK(reverse(rows, -1), length)[part], -1);
    return part === "values"
      ? found
      : sub(typeof length === "number" ? length - 1 : sub(length, 1), found);
  });
}

/** Sorts along an axis, the last by default. */
export const sort = (x: TensorLike, ...rest: Settings<Index, SortOptions>): Tensor =>
  ordered("sort", "values", x, rest);

/** The int32 positions that would sort an axis, the last by default. Ties keep their order. */
export const argSort = (x: TensorLike, ...rest: Settings<Index, SortOptions>): Tensor =>
  ordered("argSort", "indices", x, rest);

/** The sizes of `sorted` but the last, checked to be the first of `values`. */
function batchOf(label: string, sorted: Tensor, values: Tensor): Tensor {
  const batch = stridedSlice(shape(sorted), [0], [-1]);
  const message = `${label}: ${describe(sorted)} has no sorted row for each part of ${describe(values)}`;
  const sizes = sorted.dims?.slice(0, -1);
  if (sorted.dims?.length === 0 || (sizes && values.dims && values.dims.length < sizes.length)) {
    throw invalid(message);
  }
  if (!sizes?.every((size, axis) => size >= 0 && size === values.dims?.[axis])) {
    assert(equal(batch, slice(shape(values), [0], shape(batch))), message);
  }
  return batch;
}

interface SearchOptions {
  /** Whether a value goes before its equals, the default, or after them. */
  side?: "left" | "right";
}

/**
 * The int32 positions at which `values` would go into `sorted`, which ascends along its last axis
 * and holds no NaN. The axes before that one are a batch, with which the shape of `values` starts.
 */
export function searchSorted(
  sorted: TensorLike,
  values: TensorLike,
  ...rest: Settings<"left" | "right", SearchOptions>
): Tensor {
  const label = "searchSorted";
  const given = settings<SearchOptions>(label, rest, ["side"]);
  const isLeft = choice(label, "side", given.side, ["left", "right"]) === "left";
  const [table, wanted] = alike([sorted, values], label);
  const batch = batchOf(label, table, wanted);
  const [rows, length] = [prod(batch), dim(table, -1)];
  const found = apply(isLeft ? ops.LowerBound : ops.UpperBound, [
    reshape(table, [rows, length]),
    reshape(wanted, [rows, floorDiv(size(wanted), maximum(rows, 1))]),
  ]);
  const positions = reshape(found, shape(wanted));
  // TensorFlow puts NaN first from the left.
  return isLeft && isFloat(wanted) ? where(isNan(wanted), length, positions) : positions;
}

/** The distinct elements of a vector as they first appear, and which of them each element is. */
export function unique(x: TensorLike): Found {
  const [values, indices] = applyAll(ops.Unique, [toTensor(x, "unique")]);
  return { values, indices };
}
