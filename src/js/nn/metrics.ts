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
  Identified,
  invalid,
  isFloat,
  toTensor,
} from "../internal.js";
import {
  binaryPair,
  checkLabels,
  checkUnitRange,
  floatOutputs,
  hasScoresEach,
  isStrict,
} from "./labels.js";
import { kindOf } from "./logits.js";
import { count, fix, fraction } from "./settings.js";
import { atUserLine } from "./user-line.js";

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
  // biome-ignore lint/complexity/noUselessConstructor: it takes no shape
  constructor() {
    super();
  }

  /** `weights` broadcast to the shape of `values`. */
  update(values: TensorLike, weights?: TensorLike): void {
    this.add(values, weights);
  }
}

export interface AccuracyOptions {
  /** Makes each output a prediction of its own, of 1 if it is above this: 0 for logits, and 0.5 for probabilities. */
  threshold?: number;
}

/** Whether each example has one score, and not one for each class. */
const isLoneScore = (labels: Tensor, outputs: Tensor) =>
  isFloat(outputs) &&
  (outputs.dims?.at(-1) === 1 ||
    (labels.dims?.length === outputs.dims?.length && (outputs.dims?.length ?? 2) < 2));

/** The share of examples whose highest score is that of their class. */
export class Accuracy extends RunningMetric {
  declare readonly threshold: number | undefined;

  constructor(options: AccuracyOptions = {}) {
    super();
    checkOptions("Accuracy", options, ["threshold"]);
    checkType("Accuracy", "threshold", options.threshold, "number");
    fix<Accuracy>(this, { threshold: options.threshold });
  }

  /**
   * `labels` are classes or one-hot rows. `logits` may also be probabilities, or the classes that were
   * predicted. Without a `threshold`, a lone score for each example predicts class 1 if it is above 0, or
   * above 0.5 in a trace where a sigmoid made it or `binaryCrossEntropy` took it.
   */
  update(labels: TensorLike, logits: TensorLike, weights?: TensorLike): void {
    const label = "Accuracy.update";
    const [wanted, outputs] = [labels, logits].map((x) => toTensor(x, label));
    for (const x of [wanted, outputs]) beforeCast(x, "float64", label);
    atUserLine(() => {
      const [classes, predicted] = this.classesOf(label, wanted, outputs);
      this.add(classes.cast("float64").equal(predicted.cast("float64")), weights);
    });
  }

  /** @internal Whether `update` would take `outputs` for logits with nothing to show that they are. */
  wouldGuess(labels: Tensor, outputs: Tensor): boolean {
    return this.threshold === undefined && isLoneScore(labels, outputs) && !kindOf(outputs);
  }

  /** @internal Those of the labels, and those that are predicted. */
  private classesOf(label: string, labels: Tensor, outputs: Tensor): [Tensor, Tensor] {
    const perRow =
      isFloat(outputs) && !(labels.dims && labels.dims.length === outputs.dims?.length);
    checkLabels(label, labels, outputs, perRow);
    if (!isFloat(outputs)) return [labels, outputs];
    if (isLoneScore(labels, outputs) || (this.threshold !== undefined && !perRow)) {
      const threshold = this.threshold ?? (kindOf(outputs) === "probabilities" ? 0.5 : 0);
      return [labels, (perRow ? outputs.squeeze(-1) : outputs).greater(threshold)];
    }
    if (this.threshold !== undefined) {
      throw invalid(
        `${label}: a threshold needs a label for each output, got ${describe(labels)} and ` +
          `${describe(outputs)}; leave it out, and the highest output predicts the class`,
      );
    }
    if (perRow) return [labels, outputs.argMax(-1)];
    const shares = labels.cast("float32");
    if (isStrict)
      df.assert(
        shares.equal(1).cast("int32").sum(-1).lessEqual(1),
        `${label}: an example has several labels; give threshold: 0 for logits, or 0.5 for probabilities.`,
      );
    return [shares.argMax(-1), outputs.argMax(-1)];
  }
}

export interface BinaryMetricOptions {
  /** Whether the outputs are logits. By default they are probabilities, unless a loss of logits took them in the same trace, as in `fit`. */
  fromLogits?: boolean;
}

/** A metric of labels that are 0 or 1, each beside a score for 1, or the scores for 0 and for 1. */
export abstract class BinaryMetric extends RunningMetric {
  declare readonly fromLogits: boolean | undefined;

  /** @internal */
  constructor(label: string, options: BinaryMetricOptions, others: string[], shape?: number[]) {
    checkOptions(label, options, [...others, "fromLogits"]);
    checkType(label, "fromLogits", options.fromLogits, "boolean");
    super(shape);
    fix<BinaryMetric>(this, { fromLogits: options.fromLogits });
  }

  /** @internal The labels and the weights are float64, and all three have one shape. */
  protected abstract tally(labels: Tensor, probabilities: Tensor, weights: Tensor): void;

  /** `weights` broadcast to the shape of `labels`. */
  update(labels: TensorLike, outputs: TensorLike, weights: TensorLike = 1): void {
    const label = `${this.constructor.name}.update`;
    const [wanted, scores] = [toFloat64(label, labels), floatOutputs(label, outputs)];
    const kind = kindOf(scores);
    const fromLogits = this.fromLogits ?? kind === "logits";
    if (fromLogits && kind === "probabilities")
      throw invalid(`${label}: these outputs are probabilities; leave out fromLogits`);
    if (!fromLogits)
      checkUnitRange(
        scores,
        `${label}: the outputs must be probabilities; for logits, give fromLogits: true.`,
      );
    df.assert(wanted.equal(0).logicalOr(wanted.equal(1)), `${label}: each label must be 0 or 1.`);

    const isPair = hasScoresEach(2, wanted, scores);
    const all = !fromLogits ? scores : isPair ? scores.softmax() : scores.sigmoid();
    const [, ofOne] = binaryPair(label, wanted, isPair ? all.gather(1, { axis: -1 }) : all);
    const shape = df.shape(wanted);
    this.tally(
      wanted,
      ofOne.stopGradient().reshape(shape),
      toFloat64(label, weights).broadcastTo(shape),
    );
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
