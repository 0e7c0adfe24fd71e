// The fused ops of neural networks, written out.
import { addN, concat, oneHot, range, rank, size, type Tensor } from "../../../index.js";
import { ops, sizeAlong, toIndices } from "../../../internal.js";
import type { Rewrite, Rewrites, Step } from "../step.js";
import { alignedWith } from "./math.js";

/** A vector with an entry for each channel of `x`, shaped to broadcast against it. */
const perChannel = (step: Step, vector: Tensor, x: Tensor) =>
  step.channelsFirst ? alignedWith(vector.expandDims(0), x) : vector;

function allButChannels(step: Step, x: Tensor): Tensor {
  const count = x.dims?.length ?? rank(x);
  return step.channelsFirst
    ? concat([range(1), range(2, count)], 0)
    : range(count).slice(0, [toIndices(count, "rank").sub(1)]);
}

function moments(step: Step, x: Tensor): [mean: Tensor, variance: Tensor] {
  const axes = allButChannels(step, x);
  const mean = x.mean(axes);
  return [mean, x.squaredDifference(perChannel(step, mean, x)).mean(axes)];
}

const fusedBatchNorm: Rewrite = (step, x, scale, offset, oldMean, oldVariance) => {
  const training = step.attr("is_training").b ?? true;
  const [mean, variance] = training ? moments(step, x) : [oldMean, oldVariance];
  const factor = variance.add(step.float("epsilon", 1e-4)).rsqrt().mul(scale);
  const y = x
    .sub(perChannel(step, mean, x))
    .mul(perChannel(step, factor, x))
    .add(perChannel(step, offset, x));

  let running = [mean, variance];
  if (training) {
    const count = size(x).floorDiv(size(mean)).cast(mean.dtype);
    const unbiased = variance.mul(count.div(count.sub(1).maximum(1)));
    const rate = step.float("exponential_avg_factor", 1);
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
    reserve_space_3: mean,
  };
};

/** `mean` and `variance` are the reserved outputs of the forward op. */
const fusedBatchNormGrad: Rewrite = (step, dy, x, scale, mean, variance) => {
  const axes = allButChannels(step, x);
  const spread = (vector: Tensor) => perChannel(step, vector, x);
  const inverse = variance.add(step.float("epsilon", 1e-4)).rsqrt();
  const normal = x.sub(spread(mean)).mul(spread(inverse));
  const throughMoments = () =>
    dy.sub(spread(dy.mean(axes))).sub(normal.mul(spread(dy.mul(normal).mean(axes))));
  const centred = (step.attr("is_training").b ?? true) ? throughMoments() : dy;
  return {
    x_backprop: centred.mul(spread(scale.mul(inverse))),
    scale_backprop: dy.mul(normal).sum(axes),
    offset_backprop: dy.sum(axes),
  };
};

const localResponseNorm: Rewrite = (step, x) => {
  const radius = step.count("depth_radius", 5);
  const edges = [...Array.from({ length: 3 }, () => [0, 0]), [radius, radius]];
  const squares = x.square().pad(edges);
  const shifted = (i: number) => squares.slice([0, 0, 0, i], [-1, -1, -1, sizeAlong(x, 3)]);
  const sums = addN(Array.from({ length: 2 * radius + 1 }, (_, i) => shifted(i)));
  const base = sums.mul(step.float("alpha", 1)).add(step.float("bias", 1));
  return x.div(base.pow(step.float("beta", 0.5)));
};

export const nn: Rewrites = {
  BiasAdd: (step, x, bias) =>
    step.channelsFirst ? x.add(perChannel(step, bias, x)) : step.as(ops.BiasAdd, [x, bias]),
  BiasAddV1: (step, x, bias) => step.as(ops.BiasAdd, [x, bias]),
  BiasAddGrad: (step, dy) => dy.sum(allButChannels(step, dy)),
  FusedBatchNorm: fusedBatchNorm,
  FusedBatchNormV2: fusedBatchNorm,
  FusedBatchNormV3: fusedBatchNorm,
  FusedBatchNormGradV3: fusedBatchNormGrad,
  LRN: localResponseNorm,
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
