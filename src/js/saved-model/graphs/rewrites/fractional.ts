// Fractional pooling (Graham, 2014), whose windows have random edges.
import { concat, range, stack, type Tensor, tensor, where } from "../../../index.js";
import { apply, invalid, ops, toIndices, toInt32 } from "../../../internal.js";
import type { ImportedNode, Rewrite, Rewrites } from "../imported-node.js";
import { backprop } from "./backprop.js";
import { largest } from "./pooling.js";
import { resample, type Sampler, sizeOfImages } from "./resampling.js";
import { philox, seedFor, seedsOf } from "./streams.js";

/** The edges of `count` windows that are as even as can be, in a random order. */
function shuffledEdges(length: Tensor, count: Tensor, stream: Tensor[]): Tensor {
  const sizes = range(count).less(length.mod(count)).cast("int32").add(length.floorDiv(count));
  return apply(ops.StatelessShuffle, [sizes, ...stream])
    .cumsum(0)
    .pad([[1, 0]]);
}

/** Those of even windows, moved by a random amount that leaves the first and the last a fair size. */
function shiftedEdges(length: Tensor, count: Tensor, stream: Tensor[]): Tensor {
  const [all, windows, least] = [length, count, length.floorDiv(count)].map((n) =>
    n.cast("float64"),
  );
  const mean = all.div(windows);
  const most = least
    .add(2)
    .div(mean)
    .sub(1)
    .minimum(all.add(1).sub(least).div(mean).sub(windows.sub(1)));
  const one = toIndices([1], "random");
  const shift = apply(ops.StatelessRandomUniformV2, [one, ...stream], { dtype: "float64" }).mul(
    most,
  );
  const inner = range(1, count).cast("float64").add(shift).mul(mean).ceil().sub(1);
  return concat([inner.cast("int32"), stack([length])]).pad([[1, 0]]);
}

/** With `deterministic` they are TensorFlow's, and the same at each call. */
function edgesOf(node: ImportedNode, x: Tensor): Tensor[] {
  const ratios = node.attr("pooling_ratio").list?.f ?? [];
  if (ratios.length !== 4 || ratios[0] * ratios[3] !== 1 || !ratios.every((ratio) => ratio >= 1)) {
    throw invalid(`pooling_ratio must be [1, down, across, 1], none below 1, got [${ratios}]`);
  }
  const [key, nonce] = node.attr("deterministic").b ? tensor(seedsOf(node)) : seedFor(node);
  const isShifted = node.attr("pseudo_random").b;
  let block = tensor(0n);
  return [1, 2].map((axis) => {
    const length = x.dim(axis);
    // TensorFlow declares one edge too few, which only a size that is known here can overrule.
    const known = x.dims?.[axis] ?? -1;
    const count =
      known < 0
        ? length.cast("float32").div(ratios[axis]).cast("int32")
        : toIndices(Math.floor(Math.fround(known / ratios[axis])), "pool");
    const stream = [stack([key]), stack([block, nonce]), philox()];
    // A block of the stream has four words.
    block = block.add(isShifted ? 1 : count.add(3).floorDiv(4).cast("int64"));
    return (isShifted ? shiftedEdges : shuffledEdges)(length, count, stream).cast("int64");
  });
}

/** The windows of fractional pooling, which lie between `edges`. A tap of -1 is not used. */
function between(node: ImportedNode, edges: Tensor, length: Tensor): Tensor {
  const column = toInt32(edges).expandDims(1);
  const starts = column.slice([0], [column.dim(0).sub(1)]);
  const ends = column
    .slice([1])
    .add(node.attr("overlapping").b ? 1 : 0)
    .minimum(length);
  const pixels = starts.add(range(ends.sub(starts).max().maximum(0)));
  return where(pixels.less(ends), pixels, -1);
}

function fractionalMax(node: ImportedNode, x: Tensor, edges: Tensor[]): Tensor {
  return largest(
    x,
    edges.map((along, i) => between(node, along, x.dim(i + 1))),
  );
}

/** The means of the windows, or with the height and width of the input, the gradient of that. */
function fractionalMean(node: ImportedNode, x: Tensor, edges: Tensor[], inputSize?: Tensor) {
  const real = x.dtype === "float32" ? x : x.cast("float64");
  const taps = (inputSize ?? sizeOfImages(x)).unstack({ count: 2 }).map((length, axis) => {
    const pixels = between(node, edges[axis], length);
    const used = pixels.greaterEqual(0);
    return { pixels, weights: used.cast(real.dtype), used };
  });
  const [down, across] = taps.map(({ weights }) => weights.sum(1, { keepDims: true }));
  const counts = down.expandDims(2).mul(across);
  const sampler: Sampler = (_from, _to, axis) => taps[axis];
  const means = inputSize
    ? resample(real.div(counts), inputSize, sampler, true)
    : resample(real, stack([down.dim(0), across.dim(0)]), sampler).div(counts);
  return means.cast(x.dtype);
}

const pooledBy =
  (pool: typeof fractionalMax): Rewrite =>
  (node, x) => {
    const edges = edgesOf(node, x);
    const [row_pooling_sequence, col_pooling_sequence] = edges;
    return { output: pool(node, x, edges), row_pooling_sequence, col_pooling_sequence };
  };

export const fractional: Rewrites = {
  FractionalAvgPool: pooledBy(fractionalMean),
  FractionalMaxPool: pooledBy(fractionalMax),
  FractionalAvgPoolGrad: (node, inputShape, dy, rows, columns) =>
    fractionalMean(node, dy, [rows, columns], toInt32(inputShape).slice([1], [2])),
  FractionalMaxPoolGrad: (node, x, _, dy, rows, columns) =>
    backprop((x) => fractionalMax(node, x, [rows, columns]), x, dy),
};
