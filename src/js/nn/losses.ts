// Losses. Each takes the labels first, and gives the mean. None broadcasts, since labels of [n] beside
// outputs of [n, 1] would silently compare every pair.
import * as df from "../index.js";
import type { Tensor, TensorLike } from "../index.js";
import {
  beforeCast,
  applyAll,
  checkOptions,
  choice,
  describe,
  invalid,
  isFloat,
  ops,
  shapesAgree,
  toIndices,
  toTensor,
} from "../internal.js";

export interface LossOptions {
  /** "none" gives the loss of each example, to be weighted or masked. The default is "mean". */
  reduction?: "mean" | "sum" | "none";
}

function reduce(label: string, each: Tensor, options: LossOptions | undefined): Tensor {
  checkOptions(label, options, ["reduction"]);
  const reduction = choice(label, "reduction", options?.reduction, ["mean", "sum", "none"]);
  return reduction === "none" ? each : each[reduction]();
}

/** Checks that `labels` has the shape of `outputs`, or with `perRow`, that without its last axis. */
export function checkLabels(label: string, labels: Tensor, outputs: Tensor, perRow = false): void {
  const wanted = perRow ? (outputs.dims?.slice(0, -1) ?? null) : outputs.dims;
  const rule = `${label}: the labels must have the shape of the outputs${perRow ? " without the last axis" : ""}, got`;
  if (!shapesAgree(labels.dims, wanted) || (perRow && outputs.dims?.length === 0)) {
    throw invalid(`${rule} ${describe(labels)} and ${describe(outputs)}`);
  }
  if ([labels.dims, wanted].every((dims) => dims && !dims.includes(-1))) return;
  const [given, whole] = [df.shape(labels), df.shape(outputs)];
  const needed = perRow ? df.stridedSlice(whole, [0], [-1]) : whole;
  // Joined both ways round, shapes of different ranks can be compared.
  const isSame = df
    .concat([[df.size(given)], given, needed])
    .equal(df.concat([[df.size(needed)], needed, given]));
  applyAll(ops.Assert, [isSame.all(), df.tensor(rule), given, whole]);
}

function floatOutputs(label: string, value: TensorLike): Tensor {
  const outputs = toTensor(value, label);
  if (isFloat(outputs)) return outputs;
  throw invalid(
    `${label}: the outputs, which come after the labels, must be floats, got ${describe(outputs)}`,
  );
}

/** The labels, in the dtype of the outputs and checked to have their shape, and the outputs. */
function alike(label: string, labels: TensorLike, value: TensorLike): [Tensor, Tensor] {
  const outputs = floatOutputs(label, value);
  const targets = beforeCast(labels, outputs.dtype, label);
  checkLabels(label, targets, outputs);
  return [targets.cast(outputs.dtype), outputs];
}

/** The cross-entropy of softmax(logits) with a class, an integer, for each row. */
export function sparseSoftmaxCrossEntropy(
  labels: TensorLike,
  logits: TensorLike,
  options?: LossOptions,
): Tensor {
  const label = "sparseSoftmaxCrossEntropy";
  const scores = floatOutputs(label, logits);
  const classes = toIndices(labels, label);
  checkLabels(label, classes, scores, true);
  const rows = df.logSoftmax(scores).reshape([-1, scores.dim(-1)]);
  const picked = df.gather(rows, classes.reshape([-1]), { axis: 1, batchDims: 1 });
  return reduce(label, picked.neg().reshape(df.shape(classes)), options);
}

/** The cross-entropy of softmax(logits) with a distribution, such as a one-hot vector, for each row. */
export function softmaxCrossEntropy(
  labels: TensorLike,
  logits: TensorLike,
  options?: LossOptions,
): Tensor {
  const label = "softmaxCrossEntropy";
  const [shares, scores] = alike(label, labels, logits);
  const logs = df.logSoftmax(scores);
  // A class that a logit of -Infinity rules out costs nothing if it has no share.
  const terms = df.where(logs.isInf().logicalAnd(shares.equal(0)), 0, logs).mul(shares);
  return reduce(label, terms.sum(-1).neg(), options);
}

/** The cross-entropy of sigmoid(logits) with a probability for each element. */
export function sigmoidCrossEntropy(
  labels: TensorLike,
  logits: TensorLike,
  options?: LossOptions,
): Tensor {
  const label = "sigmoidCrossEntropy";
  const [probabilities, scores] = alike(label, labels, logits);
  const each = probabilities
    .mul(scores.neg().softplus())
    .add(df.sub(1, probabilities).mul(scores.softplus()));
  return reduce(label, each, options);
}

/** The square of the difference, for each element. */
export function meanSquaredError(
  labels: TensorLike,
  outputs: TensorLike,
  options?: LossOptions,
): Tensor {
  const label = "meanSquaredError";
  return reduce(label, df.squaredDifference(...alike(label, labels, outputs)), options);
}
