// Segment reductions: these combine the rows that share an id. Ids come in any order and are below
// `count`. As in TensorFlow, a negative id drops its row.
import { apply } from "../dispatch/apply.js";
import { type TensorLike, toIndices, toTensor } from "../dispatch/convert.js";
import type { Tensor } from "../values/tensor.js";
import { type Op, ops } from "../wasm/op.js";
import { inexact, type Index, numbers } from "./arguments.js";
import { div, maximum } from "./arithmetic.js";
import { reshape } from "./layout.js";
import { onesLike } from "./like.js";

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
