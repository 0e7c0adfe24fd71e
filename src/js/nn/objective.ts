// The loss and the metrics of `fit` and `evaluate`, and their means over a pass.
import * as df from "../index.js";
import type { Tensor, TensorLike } from "../index.js";
import {
  checkFunction,
  describe,
  invalid,
  isPlainObject,
  pathStep,
  shapesAgree,
  toTensor,
} from "../internal.js";
import { firstLeaf } from "./batches.js";
import { Mean } from "./metrics.js";
import type { Module } from "./module.js";
import { regularizationLoss } from "./regularizers.js";

/** The mean loss of a batch, or that of each example. Both arguments may be structures. */
export type Loss<Labels = Tensor, Outputs = Tensor> = (
  labels: Labels,
  outputs: Outputs,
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

/** Whether `a` and `b` are [...n] and [...n, 1], which broadcast to every pair of examples. */
const crosses = ({ dims: a }: Tensor, { dims: b }: Tensor) =>
  !!a?.length && a.at(-1) !== 1 && b?.at(-1) === 1 && shapesAgree(a, b.slice(0, -1));

/** Looks through the nodes of a user's function for an op that broadcasts labels across outputs. */
function refuseBroadcast(label: string, result: Tensor, labels: Tensor, outputs: Tensor): void {
  const nodes = new Set([result.node]);
  for (const node of nodes) {
    if (!node || node === labels.node || node === outputs.node) continue;
    const [a, b] = node.inputs;
    if (b && (crosses(a, b) || crosses(b, a)) && (node.outputs[0].dims?.at(-1) ?? 1) !== 1) {
      throw invalid(
        `${label}: labels of ${describe(labels)} and outputs of ${describe(outputs)} broadcast ` +
          "to every pair of examples; reshape one to the shape of the other",
      );
    }
    for (const input of node.inputs) nodes.add(input.node);
  }
}

/** The mean of what `f` gives. */
function meanOf(label: string, f: AnyLoss, labels: unknown, outputs: unknown): Tensor {
  const result = toTensor(f(labels as never, outputs as never), label);
  if (labels instanceof df.Tensor && outputs instanceof df.Tensor) {
    const isAtRisk = crosses(labels, outputs) || crosses(outputs, labels);
    if (isAtRisk) refuseBroadcast(label, result, labels, outputs);
  }
  if (result.dims?.length === 0) return result;
  return (result.dtype === "float64" ? result : result.cast("float32")).mean();
}

const sum = (terms: Tensor[]) => df.addN(terms.map((term) => term.cast(terms[0].dtype)));

const keysOf = (value: unknown) =>
  Array.isArray(value) || isPlainObject(value) ? Object.keys(value).sort().join(", ") : "";

/** One function of the labels and the outputs, for a loss that may be given for each output. */
function totalLoss(label: string, loss: unknown): (labels: unknown, outputs: unknown) => Tensor {
  if (!keysOf(loss)) {
    checkFunction(label, "loss", loss);
    return (labels, outputs) => meanOf(`${label}: loss`, loss as AnyLoss, labels, outputs);
  }
  const parts = Object.entries(loss as object);
  for (const [key, part] of parts) checkFunction(label, `loss${pathStep(key)}`, part);
  return (labels, outputs) => {
    const at = (name: string, value: unknown, key: string) => {
      if (keysOf(value) === keysOf(loss)) return (value as Record<string, unknown>)[key];
      const got = keysOf(value) ? `has ${keysOf(value)}` : `is ${describe(value)}`;
      throw invalid(`${label}: there are losses for ${keysOf(loss)}, but ${name} ${got}`);
    };
    const terms = parts.map(([key, part]) => {
      const name = `${label}: loss${pathStep(key)}`;
      return meanOf(name, part, at("y", labels, key), at("the output", outputs, key));
    });
    return sum(terms);
  };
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

export class Objective<Name extends string> {
  readonly #loss: (labels: unknown, outputs: unknown) => Tensor;
  readonly #metrics: [name: string, metric: Metric<unknown, unknown>][];
  readonly #means: Mean[] = [];

  constructor(label: string, { loss, metrics }: ObjectiveOptions<Name>) {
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

  /** The loss of a batch, with the penalties of the model's weights. */
  loss(model: Module<never, unknown>, labels: unknown, outputs: unknown): Tensor {
    return sum([this.#loss(labels, outputs), regularizationLoss(model)]);
  }

  updateMetrics(labels: unknown, outputs: unknown): void {
    for (const [, metric] of this.#metrics) metric.update(labels, outputs);
  }

  resetMetrics(): void {
    for (const [, metric] of this.#metrics) metric.reset();
  }

  scores(loss: number): Scores<Name> {
    const results = this.#metrics.map(([name, metric]) => [name, metric.result().item()]);
    return { loss, ...Object.fromEntries(results) };
  }

  dispose(): void {
    for (const mean of this.#means) mean.dispose();
  }
}
