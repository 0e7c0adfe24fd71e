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
  userLine,
  warnOnce,
} from "../internal.js";
import { logitsOf } from "./logits.js";
import { positive } from "./settings.js";

export interface LossOptions {
  /** "none" gives the loss of each example, to be weighted or masked. The default is "mean". */
  reduction?: "mean" | "sum" | "none";
}

function reduce(label: string, each: Tensor, options?: LossOptions, ...others: string[]): Tensor {
  checkOptions(label, options, ["reduction", ...others]);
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
export function alike(label: string, labels: TensorLike, value: TensorLike): [Tensor, Tensor] {
  const outputs = floatOutputs(label, value);
  const targets = beforeCast(labels, outputs.dtype, label);
  checkLabels(label, targets, outputs);
  return [targets.cast(outputs.dtype), outputs];
}

/** A loss of logits would squash probabilities a second time, and training would go on, badly. */
function warnOfProbabilities(
  label: string,
  x: Tensor,
  op: "Sigmoid" | "Softmax",
  instead: string,
): void {
  if (!logitsOf(x, op)) return;
  const message = `${label} takes logits, but these outputs come from a ${op.toLowerCase()}; use ${instead}.`;
  warnOnce(message, userLine());
}

/** The loss of each row of `scores`, which need not be normalized. */
function ofClasses(label: string, labels: TensorLike, scores: Tensor): Tensor {
  const classes = toIndices(labels, label);
  checkLabels(label, classes, scores, true);
  const rows = df.logSoftmax(scores).reshape([-1, scores.dim(-1)]);
  const picked = df.gather(rows, classes.reshape([-1]), { axis: 1, batchDims: 1 });
  return picked.neg().reshape(df.shape(classes));
}

function ofShares(shares: Tensor, scores: Tensor): Tensor {
  const logs = df.logSoftmax(scores);
  // A class that a logit of -Infinity rules out costs nothing if it has no share.
  return df
    .where(logs.isInf().logicalAnd(shares.equal(0)), 0, logs)
    .mul(shares)
    .sum(-1)
    .neg();
}

const ofChances = (chances: Tensor, scores: Tensor): Tensor =>
  chances.mul(scores.neg().softplus()).add(df.sub(1, chances).mul(scores.softplus()));

/** The cross-entropy of softmax(logits) with a class, an integer, for each row. */
export function sparseSoftmaxCrossEntropy(
  labels: TensorLike,
  logits: TensorLike,
  options?: LossOptions,
): Tensor {
  const label = "sparseSoftmaxCrossEntropy";
  const scores = floatOutputs(label, logits);
  warnOfProbabilities(label, scores, "Softmax", "sparseCategoricalCrossEntropy");
  return reduce(label, ofClasses(label, labels, scores), options);
}

/** The cross-entropy of softmax(logits) with a distribution, such as a one-hot vector, for each row. */
export function softmaxCrossEntropy(
  labels: TensorLike,
  logits: TensorLike,
  options?: LossOptions,
): Tensor {
  const label = "softmaxCrossEntropy";
  const [shares, scores] = alike(label, labels, logits);
  warnOfProbabilities(label, scores, "Softmax", "categoricalCrossEntropy");
  return reduce(label, ofShares(shares, scores), options);
}

/** The cross-entropy of sigmoid(logits) with a probability for each element. */
export function sigmoidCrossEntropy(
  labels: TensorLike,
  logits: TensorLike,
  options?: LossOptions,
): Tensor {
  const label = "sigmoidCrossEntropy";
  const [probabilities, scores] = alike(label, labels, logits);
  warnOfProbabilities(label, scores, "Sigmoid", "binaryCrossEntropy");
  return reduce(label, ofChances(probabilities, scores), options);
}

/** Stops the run unless `x` is within 0 and 1, or nearly. NaN passes, to show in the result. */
export function checkProbabilities(label: string, x: Tensor, cure: string): void {
  const isOutside = x.sub(0.5).abs().greater(0.5001);
  df.assert(isOutside.any().logicalNot(), `${label}: the outputs must be probabilities; ${cure}.`);
}

// Keras's margin, which keeps a logarithm finite.
const EPSILON = 1e-7;

function clipped(label: string, probabilities: Tensor, instead: string): Tensor {
  checkProbabilities(label, probabilities, `for logits, use ${instead}`);
  return probabilities.clip(EPSILON, 1 - EPSILON);
}

// As in Keras, the losses of probabilities go back to the logits where the graph has them: a
// probability that has rounded to 0 or 1 has no gradient.

/** `sparseSoftmaxCrossEntropy` for a model that ends in a softmax. */
export function sparseCategoricalCrossEntropy(
  labels: TensorLike,
  probabilities: TensorLike,
  options?: LossOptions,
): Tensor {
  const label = "sparseCategoricalCrossEntropy";
  const outputs = floatOutputs(label, probabilities);
  const scores =
    logitsOf(outputs, "Softmax") ?? clipped(label, outputs, "sparseSoftmaxCrossEntropy").log();
  return reduce(label, ofClasses(label, labels, scores), options);
}

/** `softmaxCrossEntropy` for a model that ends in a softmax. */
export function categoricalCrossEntropy(
  labels: TensorLike,
  probabilities: TensorLike,
  options?: LossOptions,
): Tensor {
  const label = "categoricalCrossEntropy";
  const [shares, outputs] = alike(label, labels, probabilities);
  const scores =
    logitsOf(outputs, "Softmax") ?? clipped(label, outputs, "softmaxCrossEntropy").log();
  return reduce(label, ofShares(shares, scores), options);
}

/** `sigmoidCrossEntropy` for a model that ends in a sigmoid. */
export function binaryCrossEntropy(
  labels: TensorLike,
  probabilities: TensorLike,
  options?: LossOptions,
): Tensor {
  const label = "binaryCrossEntropy";
  const [chances, outputs] = alike(label, labels, probabilities);
  const logits = logitsOf(outputs, "Sigmoid")?.reshape(df.shape(outputs));
  if (logits) return reduce(label, ofChances(chances, logits), options);
  const p = clipped(label, outputs, "sigmoidCrossEntropy");
  return reduce(label, ofChances(chances, p.log().sub(p.neg().log1p())), options);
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

/** The size of the difference, for each element. */
export function meanAbsoluteError(
  labels: TensorLike,
  outputs: TensorLike,
  options?: LossOptions,
): Tensor {
  const label = "meanAbsoluteError";
  return reduce(label, df.sub(...alike(label, labels, outputs)).abs(), options);
}

export interface HuberOptions extends LossOptions {
  /** The size of a difference from which the loss grows linearly; 1 by default. */
  delta?: number;
}

/** Half the square of a small difference, for each element. A large one costs in proportion to its size. */
export function huber(labels: TensorLike, outputs: TensorLike, options?: HuberOptions): Tensor {
  const label = "huber";
  const delta = positive(label, "delta", options?.delta ?? 1);
  const size = df.sub(...alike(label, labels, outputs)).abs();
  const near = size.minimum(delta);
  return reduce(label, near.mul(size.sub(near.mul(0.5))), options, "delta");
}
