// Ops that pick out elements: the distinct, the missing, the nth, the likeliest, those of a bin.
import {
  argWhere,
  concat,
  range,
  rank,
  shape,
  size,
  type Tensor,
  tensor,
  where,
} from "../../../index.js";
import { apply, applyAll, ops, toInt32 } from "../../../internal.js";
import type { ImportedNode, Outputs, Rewrite, Rewrites } from "../imported-node.js";
import { addAssert } from "./indexed.js";

const positionsOf = (marks: Tensor) => argWhere(marks).reshape([-1]);

/** Equal elements get one number, and numbers go by first appearance. */
const numbered = (x: Tensor) => applyAll(ops.Unique, [x.dtype === "bool" ? x.cast("uint8") : x])[1];
const countOf = (numbers: Tensor) => numbers.max().maximum(-1).add(1);

const listDiff: Rewrite = (node, x, y) => {
  const numbers = numbered(concat([y, x], 0));
  const inY = countOf(numbers.slice([0], [y.dim(0)]));
  const kept = positionsOf(numbers.slice([y.dim(0)]).greaterEqual(inY));
  return { out: x.gather(kept), idx: kept.cast(node.dtype("out_idx", "int32")) };
};

/** A number for each slice along an axis. A slice is known by the text of its elements' numbers. */
function numberedSlices(x: Tensor, axis: Tensor): Tensor {
  const numbers = numbered(x.reshape([-1])).reshape(shape(x));
  const others = positionsOf(range(rank(x)).notEqual(axis));
  const texts = apply(ops.ReduceJoin, [apply(ops.AsString, [numbers]), others], { separator: "," });
  return numbered(texts.reshape([-1]));
}

/** `axes` has one axis, or none for a vector. */
function uniqueAlong(node: ImportedNode, x: Tensor, axes: Tensor): Outputs {
  const axis = toInt32(axes).sum().mod(rank(x));
  const numbers = x.dims?.length === 1 ? numbered(x) : numberedSlices(x, axis);
  const count = countOf(numbers);
  const firsts = range(size(numbers)).neg().segmentMax(numbers, count).neg();
  const idx = numbers.cast(node.dtype("out_idx", "int32"));
  const y = x.gather(firsts, { axis });
  if (node.def.op === "UniqueV2") return { y, idx };
  return { y, idx, count: idx.onesLike().segmentSum(numbers, count) };
}

const nthElement: Rewrite = (node, x, n) => {
  const fromTop = node.attr("reverse").b ? n : x.dim(-1).sub(1).sub(n);
  return x.topK(fromTop.add(1)).values.gather(fromTop, { axis: -1 });
};

/** False for a class that does not exist, and for a row with a score that is not finite. */
const inTopK: Rewrite = (_, scores, targets, k) => {
  const classes = toInt32(targets);
  const exists = classes.greaterEqual(0).logicalAnd(classes.less(scores.dim(1)));
  const own = scores.gather(where(exists, classes, 0), { axis: 1, batchDims: 1 });
  const better = scores.greater(own.expandDims(1)).cast("int32").sum(1);
  return exists.logicalAnd(better.less(toInt32(k))).logicalAnd(scores.isFinite().all(1));
};

/** The exact answer is one that it may give. */
const approximateTopK: Rewrite = (node, input) => {
  const x = node.ranked(input);
  const last = x.dims!.length - 1;
  const axis = (node.int("reduction_dimension", -1) + last + 1) % (last + 1);
  const swap = x.dims!.map((_, i) => (i === axis ? last : i === last ? axis : i));
  const sign = (node.attr("is_max_k").b ?? true) ? 1 : -1;
  const { values, indices } = x.transpose(swap).mul(sign).topK(node.int("k", 0));
  return { values: values.mul(sign).transpose(swap), indices: indices.transpose(swap) };
};

/** The sampled classes that are true ones, for which a sampled softmax adds the lowest logit. */
const accidentalHits: Rewrite = (_, truths, sampled) => {
  const hits = argWhere(truths.expandDims(2).equal(sampled));
  const [indices, , ids] = hits.unstack(1);
  return {
    indices,
    ids: ids.cast("int64"),
    weights: tensor(-3.4028234e38).broadcastTo(shape(ids)),
  };
};

/** Values beyond the range count in its first or last bin. */
const histogram: Rewrite = (node, x, bounds, count) => {
  const [low, high] = bounds.cast("float64").ensureShape([2]).unstack();
  const values = x.cast("float64").reshape([-1]);
  addAssert(low.less(high), "histogram: the range must rise");
  addAssert(values.isNaN().logicalNot(), "histogram: a value is NaN");
  const step = high.sub(low).div(count.cast("float64"));
  const bins = values.maximum(low).sub(low).div(step).cast("int32").minimum(count.sub(1));
  return bins.onesLike(node.dtype("dtype", "int32")).segmentSum(bins, count);
};

export const selection: Rewrites = {
  ListDiff: listDiff,
  UniqueV2: uniqueAlong,
  UniqueWithCountsV2: uniqueAlong,
  HistogramFixedWidth: histogram,
  NthElement: nthElement,
  InTopK: (node, scores, targets) =>
    inTopK(node, scores, targets, tensor(node.int("k", 1), { dtype: "int32" })),
  InTopKV2: inTopK,
  ApproxTopK: approximateTopK,
  ComputeAccidentalHits: accidentalHits,
};
