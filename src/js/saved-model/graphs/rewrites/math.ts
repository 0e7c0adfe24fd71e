// Arithmetic that is a formula over the core's ops.
import {
  addN,
  argWhere,
  concat,
  range,
  rank,
  scatterUpdate,
  shape,
  size,
  type Tensor,
  where,
  zeros,
} from "../../../index.js";
import { apply, isInexact, ops } from "../../../internal.js";
import { Malformed } from "../../format/limits.js";
import type { Rewrite, Rewrites } from "../imported-node.js";
import { convert, wrappingCast } from "../narrow/carriers.js";
import { typeAt } from "./bits.js";
import { addAssert } from "./indexed.js";

/** Rounds towards zero. */
export function truncatedQuotient(x: Tensor, y: Tensor): Tensor {
  const down = x.floorDiv(y);
  return where(down.less(0).logicalAnd(x.mod(y).notEqual(0)), down.add(1), down);
}

/** As TensorFlow's Div, which truncates integers. */
export const quotient = (x: Tensor, y: Tensor): Tensor =>
  isInexact(x) ? x.div(y) : truncatedQuotient(x, y);

/** Has the sign of `x`. The least integer has no absolute value. */
const truncatedRemainder: Rewrite = (_, x, y) =>
  isInexact(x) ? x.abs().mod(y.abs()).mul(x.sign()) : x.sub(truncatedQuotient(x, y).mul(y));

const truncated = (x: Tensor) => where(x.less(0), x.ceil(), x.floor());

const euclideanNorm: Rewrite = (node, x, axes) => {
  if (isInexact(x)) return node.lowerTo(ops.Sum, [x.mul(x.conj()), axes])[0].sqrt();
  const [squares] = node.lowerTo(ops.Sum, [x.square(), axes]);
  // The sum has wrapped in the dtype that the file names.
  const type = typeAt(node, "T");
  return wrappingCast(convert(squares, x.dtype, type).cast("float64").sqrt(), x.dtype);
};

/** `f(x, y)`, but 0 wherever `x` is, in its gradient too. */
const unlessZero = (x: Tensor, y: Tensor, f: (x: Tensor, y: Tensor) => Tensor) =>
  where(x.equal(0), 0, f(x, where(x.equal(0), 1, y)));

/** `x` with axes of size 1 added at its end, until it has the rank of `like`. */
export function alignedWith(x: Tensor, like: Tensor): Tensor {
  if (x.dims && like.dims) {
    return like.dims.slice(x.dims.length).reduce((y) => y.expandDims(-1), x);
  }
  const ones = range(rank(like).sub(rank(x))).onesLike();
  return x.reshape(concat([shape(x), ones], 0));
}

/** Later entries win. */
const dynamicStitch: Rewrite = (_, ...inputs) => {
  if (inputs.length === 0 || inputs.length % 2) throw new Malformed("its inputs are not in pairs");
  const indices = inputs.slice(0, inputs.length / 2);
  const data = inputs.slice(inputs.length / 2);
  const row = shape(data[0]).slice([rank(indices[0])]);
  const rows = data.map((x, i) => x.reshape(concat([[size(indices[i])], row], 0)));
  const positions = concat(
    indices.map((x) => x.reshape([-1])),
    0,
  );
  const count = positions.max().maximum(-1).add(1);
  const empty = zeros(concat([[count], row], 0), data[0].dtype);
  return scatterUpdate(empty, positions.expandDims(1), concat(rows, 0));
};

const add: Rewrite = (node, x, y) => {
  if (x.dtype !== "string") return node.lowerTo(ops.AddV2, [x, y]);
  const both = apply(ops.BroadcastArgs, [shape(x), shape(y)]);
  return apply(ops.StringJoin, [x.broadcastTo(both), y.broadcastTo(both)]);
};

const batchMatMul: Rewrite = (node, x, y) => node.lowerTo(ops.BatchMatMulV2, [x, y]);

const checkNumerics: Rewrite = (node, x) => {
  addAssert(x.isFinite(), `${node.text("message")}: the tensor has NaN or infinite values`);
  return x;
};

const reciprocalGradient: Rewrite = (_, y, dy) => dy.mul(y.square().conj()).neg();

export const math: Rewrites = {
  Add: add,
  AccumulateNV2: (_, ...terms) => addN(terms),
  ApproximateEqual: (node, x, y) => x.sub(y).abs().less(node.float("tolerance", 1e-5)),
  BatchMatMul: batchMatMul,
  BatchMatMulV3: (node, x, y) =>
    batchMatMul(node, x.cast(node.dtype("Tout")), y.cast(node.dtype("Tout"))),
  CheckNumerics: checkNumerics,
  CheckNumericsV2: checkNumerics,
  ClipByValue: (_, x, low, high) => x.minimum(high).maximum(low),
  Div: (_, x, y) => quotient(x, y),
  TruncateDiv: (_, x, y) => (isInexact(x) ? truncated(x.div(y)) : truncatedQuotient(x, y)),
  Mod: truncatedRemainder,
  TruncateMod: truncatedRemainder,
  BesselI0: (_, x) => apply(ops.BesselI0e, [x]).mul(x.abs().exp()),
  BesselI1: (_, x) => apply(ops.BesselI1e, [x]).mul(x.abs().exp()),
  ConjugateTranspose: (node, x, order) => node.lowerTo(ops.Transpose, [x.conj(), order]),
  Inv: (_, x) => x.reciprocal(),
  Rint: (_, x) => x.round(),
  EuclideanNorm: euclideanNorm,
  L2Loss: (_, x) => x.square().sum().div(2),
  MulNoNan: (_, x, y) => unlessZero(y, x, (y, x) => x.mul(y)),
  Xdivy: (_, x, y) => unlessZero(x, y, (x, y) => x.div(y)),
  Xlogy: (_, x, y) => unlessZero(x, y, (x, y) => x.mul(y.log())),
  Xlog1py: (_, x, y) => unlessZero(x, y, (x, y) => x.mul(y.log1p())),
  Select: (_, condition, x, y) => where(alignedWith(condition, x), x, y),

  InvGrad: reciprocalGradient,
  ReciprocalGrad: reciprocalGradient,
  SqrtGrad: (_, y, dy) => dy.mul(0.5).div(y.conj()),
  RsqrtGrad: (_, y, dy) => dy.mul(-0.5).mul(y.square().mul(y).conj()),

  DynamicStitch: dynamicStitch,
  ParallelDynamicStitch: dynamicStitch,
  DynamicPartition: (node, x, parts) =>
    Array.from({ length: node.count("num_partitions") }, (_, i) =>
      x.gatherNd(argWhere(parts.equal(i))),
    ),
};
