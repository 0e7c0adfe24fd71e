// Segment reductions: these combine the rows that share an id. Ids come in any order and are below
// `count`. As in TensorFlow, a negative id drops its row.
import { describe, invalid } from "../base/errors.js";
import { apply } from "../dispatch/apply.js";
import { type TensorLike, toIndices, toTensor } from "../dispatch/convert.js";
import type { Tensor } from "../values/tensor.js";
import { type Op, ops } from "../wasm/op.js";
import {
  type Index,
  inexact,
  numbers,
  refuseExtra,
  type Settings,
  settings,
  toInt32,
} from "./arguments.js";
import { add, div, maximum, minimum } from "./arithmetic.js";
import { requireCounts } from "./counts.js";
import { reshape } from "./layout.js";
import { onesLike } from "./like.js";
import { less, where } from "./logic.js";
import { max } from "./reduce.js";
import { cast } from "./values.js";

const bySegment = (op: Op, label: string, x: TensorLike, ids: TensorLike, count: Index) =>
  apply(op, [toTensor(x, label), toIndices(ids, label), toIndices(count, label)]);

/** Row i of the result is the sum of the rows of `x` whose id is i. */
export const segmentSum = (x: TensorLike, ids: TensorLike, count: Index): Tensor =>
  bySegment(ops.UnsortedSegmentSum, "segmentSum", numbers([x], "segmentSum")[0], ids, count);

/** Row i of the result is the mean of the rows of `x` whose id is i, or zeros if there are none. */
export function segmentMean(x: TensorLike, ids: TensorLike, count: Index): Tensor {
  const [rows] = inexact([x], "segmentMean");
  const segments = toIndices(ids, "segmentMean");
  const total = (terms: Tensor) =>
    bySegment(ops.UnsortedSegmentSum, "segmentMean", terms, segments, count);
  const sums = total(rows);
  const sizes = sums.dims
    ? reshape(
        total(onesLike(segments, rows.dtype)),
        sums.dims.map((_, axis) => (axis ? 1 : -1)),
      )
    : total(onesLike(rows));
  return div(sums, maximum(sizes, 1));
}

/**
 * Row i of the result is the maximum of the rows of `x` whose id is i. If there are none, it is the
 * lowest finite value of the dtype.
 */
export const segmentMax = (x: TensorLike, ids: TensorLike, count: Index): Tensor =>
  bySegment(ops.UnsortedSegmentMax, "segmentMax", x, ids, count);

/**
 * Row i of the result is the minimum of the rows of `x` whose id is i. If there are none, it is the
 * highest finite value of the dtype.
 */
export function segmentMin(x: TensorLike, ids: TensorLike, count: Index, ...rest: []): Tensor {
  refuseExtra("segmentMin", rest);
  return bySegment(ops.UnsortedSegmentMin, "segmentMin", x, ids, count);
}

/** Row i of the result is the product of the rows of `x` whose id is i, or ones if there are none. */
export function segmentProd(x: TensorLike, ids: TensorLike, count: Index, ...rest: []): Tensor {
  refuseExtra("segmentProd", rest);
  return bySegment(
    ops.UnsortedSegmentProd,
    "segmentProd",
    numbers([x], "segmentProd")[0],
    ids,
    count,
  );
}

interface BincountOptions {
  /** What each element adds to its bin, in the shape of `x`. By default an int32 1. */
  weights?: TensorLike;
  /** The fewest bins. */
  minLength?: Index;
  /** The most bins. Values past them are dropped. With `minLength` the same, the shape is static. */
  maxLength?: Index;
}

/** How often each of 0, 1, 2, ... occurs among the integers of `x`, up to the largest. */
export function bincount(x: TensorLike, ...rest: Settings<TensorLike, BincountOptions>): Tensor {
  const label = "bincount";
  const given = settings<BincountOptions>(label, rest, ["weights", "minLength", "maxLength"]);
  // A value that int32 cannot hold asks for more bins than there can be.
  let ids = toInt32(requireCounts(label, "a value", x));
  const [weights] = numbers([given.weights ?? onesLike(ids)], label);
  if (weights.dims && ids.dims && weights.dims.length !== ids.dims.length) {
    throw invalid(
      `${label}: ${describe(ids)} needs weights of its shape, got ${describe(weights)}`,
    );
  }
  const [least, most] = [given.minLength ?? 0, given.maxLength].map((length) =>
    length === undefined ? length : toInt32(requireCounts(label, "a length", length)),
  );
  let count = least!;
  if (!most || given.minLength !== given.maxLength) {
    count = maximum(add(cast(max(ids), "int64"), 1), cast(count, "int64"));
    if (most) count = minimum(count, cast(most, "int64"));
  }
  if (most) ids = where(less(ids, most), ids, -1);
  return bySegment(ops.UnsortedSegmentSum, label, weights, ids, count);
}
