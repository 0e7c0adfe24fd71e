// Metrics: running means that are kept in variables, so that a traced step can update them.
import * as df from "../index.js";
import type { Tensor, TensorLike, Variable } from "../index.js";
import {
  beforeCast,
  checkOptions,
  checkType,
  choice,
  describe,
  DISPOSE,
  flag,
  Identified,
  invalid,
  isFloat,
  toTensor,
} from "../internal.js";
import { logitsOf } from "./logits.js";
import { alike, checkLabels, checkProbabilities } from "./losses.js";
import { count, fix, fraction } from "./settings.js";

// In float32, a count would stop growing at 2^24.
const accumulator = (name: string, shape: number[]) =>
  df.variable(() => df.zeros(shape, "float64"), { name, trainable: false });

const toFloat64 = (label: string, x: TensorLike) =>
  beforeCast(x, "float64", label).stopGradient().cast("float64");

export abstract class RunningMetric extends Identified {
  declare readonly total: Variable;
  declare readonly count: Variable;

  /** @internal */
  constructor(shape: number[] = []) {
    super();
    fix<RunningMetric>(this, {
      total: accumulator("total", shape),
      count: accumulator("count", shape),
    });
  }

  /** @internal */
  protected add(values: TensorLike, weights: TensorLike = 1): void {
    const label = `${this.constructor.name}.update`;
    const [terms, given] = [values, weights].map((x) => toFloat64(label, x));
    const shares = given.broadcastTo(df.shape(terms));
    this.total.assignAdd(terms.mul(shares).sum());
    this.count.assignAdd(shares.sum());
  }

  /** The mean so far, as a float32 scalar; 0 before any update. */
  result(): Tensor {
    return df.divNoNan(this.total, this.count).cast("float32");
  }

  reset(): void {
    for (const sum of [this.total, this.count]) sum.assign(df.zeros(sum.shape, "float64"));
  }

  /** Frees its variables now, without waiting for the garbage collector. */
  dispose(): void {
    this.total.dispose();
    this.count.dispose();
  }

  [DISPOSE](): void {
    this.dispose();
  }
}

/** The mean of all the elements that it has been given. */
export class Mean extends RunningMetric {
  constructor() {
    super();
  }

  /** `weights` broadcast to the shape of `values`. */
  update(values: TensorLike, weights?: TensorLike): void {
    this.add(values, weights);
  }
}

export interface AccuracyOptions {
  /** A lone output above this predicts class 1. It is 0, as for a logit; for a probability, give 0.5. */
  threshold?: number;
}

/** The share of examples whose highest logit is that of their class. */
export class Accuracy extends RunningMetric {
  declare readonly threshold: number | undefined;

  constructor(options: AccuracyOptions = {}) {
    super();
    checkOptions("Accuracy", options, ["threshold"]);
    checkType("Accuracy", "threshold", options.threshold, "number");
    fix<Accuracy>(this, { threshold: options.threshold });
  }

  /**
   * `labels` are classes or one-hot rows. `logits` may also be the classes that were predicted. A
   * lone logit for each example, beside labels of its shape, predicts class 1 if it is above 0. In a
   * trace, as in `fit`, so does the output of a sigmoid that is above 0.5.
   */
  update(labels: TensorLike, logits: TensorLike, weights?: TensorLike): void {
    const label = "Accuracy.update";
    const [wanted, outputs] = [labels, logits].map((x) => toTensor(x, label));
    for (const x of [wanted, outputs]) beforeCast(x, "float64", label);
    const isScored = isFloat(outputs);
    const perRow = isScored && !(wanted.dims && wanted.dims.length === outputs.dims?.length);
    checkLabels(label, wanted, outputs, perRow);
    const isOneHot = isScored && !perRow && wanted.rank > 1 && outputs.shape.at(-1) !== 1;
    const threshold = this.threshold ?? (logitsOf(outputs, "Sigmoid") ? 0.5 : 0);
    const predicted =
      perRow || isOneHot ? outputs.argMax(-1) : isScored ? outputs.greater(threshold) : outputs;
    const classes = isOneHot ? wanted.cast("float32").argMax(-1) : wanted;
    this.add(classes.cast("float64").equal(predicted.cast("float64")), weights);
  }
}

export interface BinaryMetricOptions {
  /** Whether the outputs are logits. By default they are probabilities, and others are refused. */
  fromLogits?: boolean;
}

/** A metric of labels that are 0 or 1, each beside the probability that it is 1. */
export abstract class BinaryMetric extends RunningMetric {
  declare readonly fromLogits: boolean;
  readonly #label: string;

  /** @internal */
  constructor(label: string, options: BinaryMetricOptions, others: string[], shape?: number[]) {
    checkOptions(label, options, [...others, "fromLogits"]);
    const fromLogits = flag(label, "fromLogits", options.fromLogits);
    super(shape);
    this.#label = `${label}.update`;
    fix<BinaryMetric>(this, { fromLogits });
  }

  /** @internal The labels and the weights are float64, and all three have one shape. */
  protected abstract tally(labels: Tensor, probabilities: Tensor, weights: Tensor): void;

  /** `weights` broadcast to the shape of `labels`, which is that of `outputs`. */
  update(labels: TensorLike, outputs: TensorLike, weights: TensorLike = 1): void {
    const label = this.#label;
    const [wanted, scores] = alike(label, labels, outputs).map((x) => x.stopGradient());
    df.assert(wanted.equal(0).logicalOr(wanted.equal(1)), `${label}: each label must be 0 or 1.`);
    if (!this.fromLogits) checkProbabilities(label, scores, "for logits, give fromLogits: true");
    const shares = toFloat64(label, weights).broadcastTo(df.shape(scores));
    this.tally(wanted.cast("float64"), this.fromLogits ? scores.sigmoid() : scores, shares);
  }
}

export interface ThresholdOptions extends BinaryMetricOptions {
  /** A probability above this predicts 1; 0.5 by default. */
  threshold?: number;
}

export abstract class ThresholdMetric extends BinaryMetric {
  declare readonly threshold: number;

  /** @internal */
  constructor(label: string, options: ThresholdOptions) {
    super(label, options, ["threshold"]);
    fix<ThresholdMetric>(this, {
      threshold: fraction(label, "threshold", options.threshold ?? 0.5),
    });
  }
}

/** Of the examples that are predicted to be 1, the share that are. */
export class Precision extends ThresholdMetric {
  constructor(options: ThresholdOptions = {}) {
    super("Precision", options);
  }

  /** @internal */
  protected tally(labels: Tensor, probabilities: Tensor, weights: Tensor): void {
    this.add(labels, df.where(probabilities.greater(this.threshold), weights, 0));
  }
}

/** Of the examples that are 1, the share that are predicted to be. */
export class Recall extends ThresholdMetric {
  constructor(options: ThresholdOptions = {}) {
    super("Recall", options);
  }

  /** @internal */
  protected tally(labels: Tensor, probabilities: Tensor, weights: Tensor): void {
    this.add(probabilities.greater(this.threshold), weights.mul(labels));
  }
}

export interface AUCOptions extends BinaryMetricOptions {
  /** "roc", the default, or "pr" for precision against recall. */
  curve?: "roc" | "pr";
  /** How many points the curve has, at even steps of probability; 200 by default. */
  thresholds?: number;
}

/**
 * The area under a curve, estimated as Keras does. `total` and `count` are histograms over the
 * thresholds: of the examples that are 1, and of all.
 */
export class AUC extends BinaryMetric {
  declare readonly curve: "roc" | "pr";
  declare readonly thresholds: number;

  constructor(options: AUCOptions = {}) {
    const thresholds = count("AUC", "thresholds", options?.thresholds ?? 200);
    if (thresholds < 2)
      throw invalid(`AUC: thresholds must be at least 2, got ${describe(thresholds)}`);
    super("AUC", options, ["curve", "thresholds"], [thresholds - 1]);
    fix<AUC>(this, { thresholds, curve: choice("AUC", "curve", options.curve, ["roc", "pr"]) });
  }

  /** @internal */
  protected tally(labels: Tensor, probabilities: Tensor, weights: Tensor): void {
    const bins = this.thresholds - 1;
    const bin = probabilities.mul(bins).ceil().cast("int32").clip(1, bins).sub(1).reshape([-1]);
    this.total.assignAdd(df.segmentSum(weights.mul(labels).reshape([-1]), bin, bins));
    this.count.assignAdd(df.segmentSum(weights.reshape([-1]), bin, bins));
  }

  /** The area so far, as a float32 scalar; 0 while it is not defined. */
  override result(): Tensor {
    const [positives, all] = [this.total.read(), this.count.read()];
    const above = (histogram: Tensor) => histogram.cumsum({ reverse: true, exclusive: true });
    if (this.curve === "roc") {
      // The share of pairs in which the positive has the higher bin. A tie counts a half.
      const negatives = all.sub(positives);
      const wins = negatives.mul(above(positives).add(positives.mul(0.5))).sum();
      return df.divNoNan(wins, positives.sum().mul(negatives.sum())).cast("float32");
    }
    // Within a bin, the true positives grow linearly with the predicted ones, and the precision
    // does not. This is the integral of their ratio.
    const slope = df.divNoNan(positives, all);
    const intercept = above(positives).sub(slope.mul(above(all)));
    const areas = slope.mul(positives.add(intercept.mul(df.divNoNan(all, above(all)).log1p())));
    return df.divNoNan(areas.sum(), positives.sum()).cast("float32");
  }
}
