// Losses. Each takes the labels first, and gives the mean.
import * as df from "../index.js";
import type { Tensor, TensorLike } from "../index.js";
import {
  checkOptions,
  choice,
  describe,
  invalid,
  isFloat,
  toIndices,
  userLine,
  warnOnce,
} from "../internal.js";
import {
  alike,
  binaryPair,
  checkLabels,
  checkUnitRange,
  floatOutputs,
  isStrict,
} from "./labels.js";
import { logitsOf, takeAs } from "./logits.js";
import { positive } from "./settings.js";
import { atUserLine } from "./user-line.js";

export interface LossOptions {
  /** "none" gives the loss of each example, to be weighted or masked. The default is "mean". */
  reduction?: "mean" | "sum" | "none";
}

function reduce(label: string, each: Tensor, options?: LossOptions, ...others: string[]): Tensor {
  checkOptions(label, options, ["reduction", ...others]);
  const reduction = choice(label, "reduction", options?.reduction, ["mean", "sum", "none"]);
  return reduction === "none" ? each : each[reduction]();
}

/** A loss of logits would squash probabilities a second time, and training would go on, badly. */
function takeAsLogits(label: string, x: Tensor, op: "Sigmoid" | "Softmax", instead: string): void {
  takeAs("logits", x);
  if (!logitsOf(x, op)) return;
  const message = `${label} takes logits, but these outputs come from a ${op.toLowerCase()}; use ${instead}.`;
  warnOnce(message, userLine());
}

const LONE_OUTPUT =
  "the softmax of one output is always 1. Give the model an output for each class, or for two " +
  "classes and one output, use sigmoidCrossEntropy";

/** A warning, since the last batch of a contrastive loss may rightly have one class. */
function warnOfLoneOutput(label: string, scores: Tensor): void {
  if (scores.dims?.at(-1) === 1) warnOnce(`${label}: ${LONE_OUTPUT}.`, userLine());
}

function checkClasses(label: string, classes: Tensor, scores: Tensor): void {
  const count = scores.dims?.at(-1) ?? -1;
  if (!isStrict || count < 0) return;
  const rule = `the labels must be classes from 0 to ${count - 1}, for ${count} outputs`;
  const isClass = classes.greaterEqual(0).logicalAnd(classes.less(count));
  df.assert(isClass, `${label}: ${count === 1 ? LONE_OUTPUT : rule}; got`, classes);
}

/** Labels such as -1 or 2 would give a loss below 0. With no reduction, they may be masked later. */
function checkChances(label: string, chances: Tensor, options?: LossOptions): void {
  if (!isStrict || options?.reduction === "none") return;
  checkUnitRange(chances, `${label}: the labels must be 0 or 1, or between those.`);
}

/** The loss of each row of `scores`, which need not be normalized. */
function ofClasses(label: string, labels: TensorLike, scores: Tensor): Tensor {
  if (
    labels instanceof df.Tensor &&
    isFloat(labels) &&
    labels.dims &&
    labels.dims.length === scores.dims?.length
  ) {
    throw invalid(
      `${label}: the labels must be an integer class for each row of ${describe(scores)}, got ` +
        `${describe(labels)}. Of a table, toExamples makes those with classes: true`,
    );
  }
  const classes = toIndices(labels, label);
  return atUserLine(() => {
    checkLabels(label, classes, scores, true);
    checkClasses(label, classes, scores);
    const rows = df.logSoftmax(scores).reshape([-1, scores.dim(-1)]);
    const picked = df.gather(rows, classes.reshape([-1]), { axis: 1, batchDims: 1 });
    return picked.neg().reshape(df.shape(classes));
  });
}

function ofShares(label: string, shares: Tensor, scores: Tensor): Tensor {
  warnOfLoneOutput(label, scores);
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
  takeAsLogits(label, scores, "Softmax", "sparseCategoricalCrossEntropy");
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
  takeAsLogits(label, scores, "Softmax", "categoricalCrossEntropy");
  return reduce(label, ofShares(label, shares, scores), options);
}

/** The cross-entropy of sigmoid(logits) with a probability for each element. */
export function sigmoidCrossEntropy(
  labels: TensorLike,
  logits: TensorLike,
  options?: LossOptions,
): Tensor {
  const label = "sigmoidCrossEntropy";
  const [chances, scores] = binaryPair(label, labels, logits);
  checkChances(label, chances, options);
  takeAsLogits(label, scores, "Sigmoid", "binaryCrossEntropy");
  return reduce(label, ofChances(chances, scores), options);
}

// Keras's margin, which keeps a logarithm finite.
const EPSILON = 1e-7;

function clipped(label: string, probabilities: Tensor, instead: string): Tensor {
  takeAs("probabilities", probabilities);
  checkUnitRange(
    probabilities,
    `${label}: the outputs must be probabilities; for logits, use ${instead}.`,
  );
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
  return reduce(label, ofShares(label, shares, scores), options);
}

/** `sigmoidCrossEntropy` for a model that ends in a sigmoid. */
export function binaryCrossEntropy(
  labels: TensorLike,
  probabilities: TensorLike,
  options?: LossOptions,
): Tensor {
  const label = "binaryCrossEntropy";
  const [chances, outputs] = binaryPair(label, labels, probabilities);
  checkChances(label, chances, options);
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
