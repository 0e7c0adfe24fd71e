// The loss and the metrics of `fit` and `evaluate`, and their means over a pass.
import * as df from "../index.js";
import type { Tensor, TensorLike } from "../index.js";
import {
  checkFunction,
  describe,
  invalid,
  isPlainObject,
  pathStep,
  precondition,
  toTensor,
} from "../internal.js";
import { refuseBroadcast } from "./broadcasts.js";
import { firstLeaf, type Examples } from "./batches.js";
import { strictly } from "./labels.js";
import { Accuracy, BinaryMetric, Mean } from "./metrics.js";
import type { LossOptions } from "./losses.js";
import type { Module } from "./module.js";
import { regularizationLoss } from "./regularizers.js";
import { weighted } from "./sample-weights.js";

/** The mean loss of a batch, or that of each example. With weights it must be that, and `options` asks for it. */
export type Loss<Labels = Tensor, Outputs = Tensor> = (
  labels: Labels,
  outputs: Outputs,
  options?: LossOptions,
) => TensorLike;

/** What keeps a score over batches, as `Accuracy` does. `update` is traced. */
export interface Metric<Labels = Tensor, Outputs = Tensor> {
  update(labels: Labels, outputs: Outputs): unknown;
  result(): Tensor;
  reset(): unknown;
}

// biome-ignore lint/suspicious/noExplicitAny: they are tensors, or whatever structures the model has
type AnyLoss = Loss<any, any>;

export interface ObjectiveOptions<Name extends string> {
  /** For several outputs, also an array or an object with a loss for each, which are summed. */
  loss: AnyLoss | readonly AnyLoss[] | Readonly<Record<string, AnyLoss>>;
  /** Metrics by name. A function, such as a loss, is averaged over the examples. */
  metrics?: Readonly<Record<Name, Metric<never, never> | AnyLoss>>;
}

/** The mean loss over the examples of a pass, and the result of each metric. */
export type Scores<Name extends string = never> = Record<"loss" | Name, number>;

/** The mean of what `f` gives. */
function meanOf(
  label: string,
  f: AnyLoss,
  labels: unknown,
  outputs: unknown,
  weights?: Tensor,
): Tensor {
  const result = toTensor(
    weights ? f(labels, outputs, { reduction: "none" }) : f(labels, outputs),
    label,
  );
  refuseBroadcast(label, result, labels, outputs);
  const losses = result.dtype === "float64" ? result : result.cast("float32");
  if (weights) return weighted(label, losses, weights, firstLeaf(outputs)).mean();
  return losses.dims?.length === 0 ? losses : losses.mean();
}

const sum = (terms: Tensor[]) => terms.reduce((total, term) => total.add(term.cast(total.dtype)));

const keysOf = (value: unknown) =>
  Array.isArray(value) || isPlainObject(value) ? Object.keys(value).sort().join(", ") : "";

type TotalLoss = (labels: unknown, outputs: unknown, weights?: Tensor) => Tensor;

/** One function of the labels and the outputs, for a loss that may be given for each output. */
function totalLoss(label: string, loss: unknown): TotalLoss {
  if (!keysOf(loss)) {
    checkFunction(label, "loss", loss);
    return (...args) => meanOf(`${label}: loss`, loss as AnyLoss, ...args);
  }
  const parts = Object.entries(loss as object);
  for (const [key, part] of parts) checkFunction(label, `loss${pathStep(key)}`, part);
  return (labels, outputs, weights) => {
    const at = (name: string, value: unknown, key: string) => {
      if (keysOf(value) === keysOf(loss)) return (value as Record<string, unknown>)[key];
      const got = keysOf(value) ? `has ${keysOf(value)}` : `is ${describe(value)}`;
      throw invalid(`${label}: there are losses for ${keysOf(loss)}, but ${name} ${got}`);
    };
    const terms = parts.map(([key, part]) => {
      const name = `${label}: loss${pathStep(key)}`;
      return meanOf(name, part, at("y", labels, key), at("the output", outputs, key), weights);
    });
    return sum(terms);
  };
}

/** How code picks one of several: that called `name`, or else the first. */
function stepTo(name: string, value: unknown): string {
  if (!isPlainObject(value)) return Array.isArray(value) ? "[0]" : "";
  return pathStep(name in value ? name : Object.keys(value)[0]);
}

const RESERVED = ["loss", "epoch", "validation"];

function checkMetric(label: string, name: string, metric: unknown): void {
  const path = `${label}: metrics${pathStep(name)}`;
  if (RESERVED.includes(name)) throw invalid(`${path} needs another name`);
  if (typeof metric === "function" && !metric.prototype?.update) return;
  const has = (method: string) => typeof Object(metric)[method] === "function";
  if (["update", "result", "reset"].every(has) && !(metric instanceof Mean)) return;
  throw invalid(
    `${path} must be a metric of labels and outputs, such as new Accuracy(), or a function of ` +
      `them; got ${describe(metric)}`,
  );
}

/** The metrics that a pass is adding to. */
const inUse = new WeakSet<object>();

export class Objective<Name extends string> {
  readonly #label: string;
  readonly #loss: TotalLoss;
  readonly #metrics: [name: string, metric: Metric<unknown, unknown>][];
  readonly #means: Mean[] = [];

  constructor(label: string, { loss, metrics }: ObjectiveOptions<Name>) {
    this.#label = label;
    this.#loss = totalLoss(label, loss);
    if (metrics !== undefined && !isPlainObject(metrics)) {
      throw invalid(
        `${label}: metrics must be an object, such as {accuracy: new Accuracy()}, got ${describe(metrics)}`,
      );
    }
    const entries = Object.entries<Metric<never, never> | AnyLoss>(metrics ?? {});
    for (const [name, metric] of entries) checkMetric(label, name, metric);
    this.#metrics = entries.map(([name, metric]) => [
      name,
      typeof metric === "function"
        ? this.#averaged(`${label}: metrics${pathStep(name)}`, metric)
        : metric,
    ]);
  }

  #averaged(label: string, f: AnyLoss): Metric<unknown, unknown> {
    const mean = new Mean();
    this.#means.push(mean);
    return {
      update: (labels, outputs) =>
        mean.update(meanOf(label, f, labels, outputs), firstLeaf(labels).dim(0)),
      result: () => mean.result(),
      reset: () => mean.reset(),
    };
  }

  /** The loss of a batch, with the penalties of the model's weights. It also adds the batch to the metrics. */
  measure(model: Module<never, unknown>, { y, weights }: Examples, outputs: unknown): Tensor {
    return strictly(() => {
      // The loss is first, since it tells the metrics whether the outputs are logits.
      const loss = this.#loss(y, outputs, weights as Tensor | undefined);
      for (const [name, metric] of this.#metrics) {
        this.#checkMetricFits(name, metric, y, outputs);
        metric.update(y, outputs);
      }
      return sum([loss, regularizationLoss(model)]);
    });
  }

  #checkMetricFits(
    name: string,
    metric: Metric<never, never>,
    labels: unknown,
    outputs: unknown,
  ): void {
    const path = `${this.#label}: metrics${pathStep(name)}`;
    // A subclass may take other arguments.
    if (![Accuracy, BinaryMetric].some(({ prototype }) => prototype.update === metric.update))
      return;
    if (!(labels instanceof df.Tensor && outputs instanceof df.Tensor)) {
      throw invalid(
        `${path} takes one output, and there are several. Choose one with an object such as {update: ` +
          `(y, outputs) => metric.update(y${stepTo(name, labels)}, outputs${stepTo(name, outputs)}), ` +
          "result: () => metric.result(), reset: () => metric.reset()}",
      );
    }
    if (metric instanceof Accuracy && metric.wouldGuess(labels, outputs)) {
      throw invalid(
        `${path} cannot tell what the outputs are; give it threshold: 0 for logits, or 0.5 for probabilities`,
      );
    }
  }

  /** The scores of a pass, which gives its mean loss. No other pass may use the metrics meanwhile. */
  async scoresOf(pass: () => Promise<number>): Promise<Scores<Name>> {
    const busy = this.#metrics.find(([, metric]) => inUse.has(metric));
    if (busy) {
      throw precondition(
        `${this.#label}: metrics${pathStep(busy[0])} is in use by another call of fit or evaluate; ` +
          "await that first, or give each call metrics of its own",
      );
    }
    try {
      for (const [, metric] of this.#metrics) {
        inUse.add(metric);
        metric.reset();
      }
      const loss = await pass();
      const results = this.#metrics.map(([name, metric]) => [name, metric.result().item()]);
      return { loss, ...Object.fromEntries(results) };
    } finally {
      for (const [, metric] of this.#metrics) inUse.delete(metric);
    }
  }

  dispose(): void {
    for (const mean of this.#means) mean.dispose();
  }
}
