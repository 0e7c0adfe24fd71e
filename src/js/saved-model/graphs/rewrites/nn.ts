// The fused ops of neural networks, written out.
import {
  addN,
  concat,
  oneHot,
  range,
  rank,
  shape,
  size,
  type Tensor,
  zeros,
} from "../../../index.js";
import { ops, sizeAlong, toIndices, toInt32 } from "../../../internal.js";
import type { ImportedNode, Rewrite, Rewrites } from "../imported-node.js";
import { backprop } from "./backprop.js";
import { alignedWith } from "./math.js";

/** A vector with an entry for each channel of `x`, shaped to broadcast against it. */
const perChannel = (node: ImportedNode, vector: Tensor, x: Tensor) =>
  node.channelsFirst ? alignedWith(vector.expandDims(0), x) : vector;

function allButChannels(node: ImportedNode, x: Tensor): Tensor {
  const count = x.dims?.length ?? rank(x);
  return node.channelsFirst
    ? concat([range(1), range(2, count)], 0)
    : range(count).slice(0, [toIndices(count, "rank").sub(1)]);
}

function moments(node: ImportedNode, x: Tensor): [mean: Tensor, variance: Tensor] {
  const axes = allButChannels(node, x);
  const mean = x.mean(axes);
  return [mean, x.squaredDifference(perChannel(node, mean, x)).mean(axes)];
}

const fusedBatchNorm: Rewrite = (node, x, scale, offset, oldMean, oldVariance) => {
  const training = node.attr("is_training").b ?? true;
  const [mean, variance] = training ? moments(node, x) : [oldMean, oldVariance];
  const factor = variance.add(node.float("epsilon", 1e-4)).rsqrt().mul(scale);
  const y = x
    .sub(perChannel(node, mean, x))
    .mul(perChannel(node, factor, x))
    .add(perChannel(node, offset, x));

  let running = [mean, variance];
  if (training) {
    const count = size(x).floorDiv(size(mean)).cast(mean.dtype);
    const unbiased = variance.mul(count.div(count.sub(1).maximum(1)));
    const rate = node.float("exponential_avg_factor", 1);
    const moved = (old: Tensor, now: Tensor) =>
      rate === 1 ? now : old.mul(1 - rate).add(now.mul(rate));
    running = [moved(oldMean, mean), moved(oldVariance, unbiased)];
  }
  return {
    y,
    batch_mean: running[0],
    batch_variance: running[1],
    reserve_space_1: mean,
    reserve_space_2: variance,
    ...(node.def.op.endsWith("V3") && { reserve_space_3: mean }),
  };
};

/** `mean` and `variance` are the reserved outputs of the forward op. */
const fusedBatchNormGrad: Rewrite = (node, dy, x, scale, mean, variance) => {
  const spare = node.def.op.endsWith("V3") ? [4, 5] : [3, 4];
  const axes = allButChannels(node, x);
  const spread = (vector: Tensor) => perChannel(node, vector, x);
  const inverse = variance.add(node.float("epsilon", 1e-4)).rsqrt();
  const normal = x.sub(spread(mean)).mul(spread(inverse));
  const throughMoments = () =>
    dy.sub(spread(dy.mean(axes))).sub(normal.mul(spread(dy.mul(normal).mean(axes))));
  const centred = (node.attr("is_training").b ?? true) ? throughMoments() : dy;
  return {
    x_backprop: centred.mul(spread(scale.mul(inverse))),
    scale_backprop: dy.mul(normal).sum(axes),
    offset_backprop: dy.sum(axes),
    ...Object.fromEntries(spare.map((i) => [`reserve_space_${i}`, zeros([0], mean.dtype)])),
  };
};

function localResponseNorm(node: ImportedNode, x: Tensor): Tensor {
  const radius = node.count("depth_radius", 5);
  const edges = [...Array.from({ length: 3 }, () => [0, 0]), [radius, radius]];
  const squares = x.square().pad(edges);
  const shifted = (i: number) => squares.slice([0, 0, 0, i], [-1, -1, -1, sizeAlong(x, 3)]);
  const sums = addN(Array.from({ length: 2 * radius + 1 }, (_, i) => shifted(i)));
  const base = sums.mul(node.float("alpha", 1)).add(node.float("bias", 1));
  return x.div(base.pow(node.float("beta", 0.5)));
}

/** The batch normalisation of the first frozen graphs. */
const globalNorm: Rewrite = (node, x, mean, variance, offset, scale) => {
  const factor = variance.add(node.float("variance_epsilon", 0)).rsqrt();
  const scales = node.attr("scale_after_normalization").b;
  return x
    .sub(mean)
    .mul(scales ? factor.mul(scale) : factor)
    .add(offset);
};

const mirrorPadGrad: Rewrite = (node, dy, margins) => {
  const x = zeros(shape(dy).sub(toInt32(margins).sum(1)), dy.dtype);
  return backprop((x) => node.lowerTo(ops.MirrorPad, [x, margins])[0], x, dy);
};

export const nn: Rewrites = {
  BiasAdd: (node, x, bias) =>
    node.channelsFirst ? x.add(perChannel(node, bias, x)) : node.lowerTo(ops.BiasAdd, [x, bias]),
  BiasAddV1: (node, x, bias) => node.lowerTo(ops.BiasAdd, [x, bias]),
  BiasAddGrad: (node, dy) => dy.sum(allButChannels(node, dy)),
  FusedBatchNorm: fusedBatchNorm,
  FusedBatchNormV2: fusedBatchNorm,
  FusedBatchNormV3: fusedBatchNorm,
  FusedBatchNormGrad: fusedBatchNormGrad,
  FusedBatchNormGradV2: fusedBatchNormGrad,
  FusedBatchNormGradV3: fusedBatchNormGrad,
  BatchNormWithGlobalNormalization: globalNorm,
  LRN: localResponseNorm,
  LRNGrad: (node, dy, x) => backprop((x) => localResponseNorm(node, x), x, dy),
  MirrorPadGrad: mirrorPadGrad,
  Softsign: (_, x) => x.softsign(),
  SoftsignGrad: (_, dy, x) => dy.div(x.abs().add(1).square()),
  SoftplusGrad: (_, dy, x) => dy.mul(x.sigmoid()),
  SoftmaxCrossEntropyWithLogits: (_, logits, labels) => ({
    loss: labels.mul(logits.logSoftmax()).sum(-1).neg(),
    backprop: logits.softmax().sub(labels),
  }),
  SparseSoftmaxCrossEntropyWithLogits: (_, logits, labels) => ({
    loss: logits.logSoftmax().gather(labels, { axis: 1, batchDims: 1 }).neg(),
    backprop: logits.softmax().sub(oneHot(labels, sizeAlong(logits, 1), { dtype: logits.dtype })),
  }),
};
