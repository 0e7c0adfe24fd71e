// Reductions over segments. Those of sorted ids are made of those that take them in any order.
import { type Tensor, where } from "../../../index.js";
import { apply, type Op, ops } from "../../../internal.js";
import type { Rewrite, Rewrites } from "../imported-node.js";
import { alignedWith, truncatedQuotient } from "./math.js";

type Reduction = (x: Tensor, ids: Tensor, count: Tensor) => Tensor;

const sum: Reduction = (x, ids, count) => apply(ops.UnsortedSegmentSum, [x, ids, count]);
const prod: Reduction = (x, ids, count) => apply(ops.UnsortedSegmentProd, [x, ids, count]);

const sizes = (x: Tensor, ids: Tensor, count: Tensor) =>
  alignedWith(ids.onesLike().segmentSum(ids, count), x);

const mean: Reduction = (x, ids, count) =>
  x.dtype.startsWith("float")
    ? x.segmentMean(ids, count)
    : truncatedQuotient(sum(x, ids, count), sizes(x, ids, count).maximum(1).cast(x.dtype));

/** The unsorted ops never give `infinity`, and these do where a segment holds nothing else. */
const extreme =
  (name: "segmentMax" | "segmentMin", infinity: number): Reduction =>
  (x, ids, count) => {
    const finite = x[name](ids, count);
    if (!x.dtype.startsWith("float")) return finite;
    const others = x.notEqual(infinity).cast("int32").segmentSum(ids, count);
    return where(others.greater(0), finite, infinity);
  };

const max = extreme("segmentMax", -Infinity);
const min = extreme("segmentMin", Infinity);

const zeroIfEmpty =
  (reduce: Reduction): Reduction =>
  (x, ids, count) =>
    where(sizes(x, ids, count).greater(0), reduce(x, ids, count), 0);

const upToLastId =
  (reduce: Reduction): Rewrite =>
  (_, x, ids) =>
    reduce(x, ids, ids.max().maximum(-1).add(1));

const forgettingNan =
  (op: Op): Rewrite =>
  (node, x, ids, count) =>
    node.lowerTo(op, [x, ids, count], { _forgets_nan: !node.isOfFormat1 });

export const segments: Rewrites = {
  SegmentMax: upToLastId(zeroIfEmpty(max)),
  SegmentMean: upToLastId(mean),
  SegmentMin: upToLastId(zeroIfEmpty(min)),
  SegmentProd: upToLastId(prod),
  SegmentSum: upToLastId(sum),
  UnsortedSegmentMax: forgettingNan(ops.UnsortedSegmentMax),
  UnsortedSegmentMin: forgettingNan(ops.UnsortedSegmentMin),
};
