// The weights that `fit` can go back to: those of the best epoch, or without early stopping, of the last.
import * as df from "../index.js";
import type { Tensor, Variable } from "../index.js";
import { checkOptions, choice, describe, invalid } from "../internal.js";
import { RunningMetric } from "./metrics.js";
import type { Module } from "./module.js";
import type { Scores } from "./objective.js";
import type { Optimizer } from "./optimizer.js";
import { nonNegative } from "./settings.js";

export interface EarlyStoppingOptions<Name extends string = string> {
  /** Training stops after this many epochs in a row that are no better than the best; 0 by default, which is as 1. */
  patience?: number;
  /** "loss", the default, or the name of a metric. It is that of the validation data, if there are any. */
  monitor?: "loss" | Name;
  /** Which way is better. A metric of your own needs it. */
  mode?: "min" | "max";
  /** A gain of no more than this does not count; 0 by default. */
  minDelta?: number;
}

/** Tells whether an epoch is the best so far, and when there has been none for too long. */
export class EarlyStopping {
  readonly #monitor: string;
  readonly #sign: number;
  readonly #patience: number;
  readonly #minDelta: number;
  #best = Infinity;
  #waited = 0;

  constructor(options: EarlyStoppingOptions, metrics: Readonly<Record<string, unknown>> = {}) {
    const label = "fit: earlyStopping";
    checkOptions(label, options, ["patience", "monitor", "mode", "minDelta"]);
    const { patience = 0, monitor = "loss", minDelta = 0 } = options;
    const names = ["loss", ...Object.keys(metrics)];
    if (!names.includes(monitor)) {
      throw invalid(
        `${label}: monitor must be one of ${names.join(", ")}; got ${describe(monitor)}`,
      );
    }
    const usual = monitor === "loss" ? "min" : metrics[monitor] instanceof RunningMetric && "max";
    const mode = options.mode ?? usual;
    if (!mode)
      throw invalid(`${label}: say which way ${monitor} is better, with mode: "min" or "max"`);
    this.#monitor = monitor;
    this.#sign = choice(label, "mode", mode, ["min", "max"]) === "min" ? 1 : -1;
    this.#patience = Math.max(nonNegative(label, "patience", patience), 1);
    this.#minDelta = nonNegative(label, "minDelta", minDelta);
  }

  /** Takes note of an epoch, and tells whether it is the best so far. */
  isBest(scores: Scores<string>): boolean {
    const cost = this.#sign * scores[this.#monitor];
    const isBest = cost < this.#best - this.#minDelta;
    if (isBest) this.#best = cost;
    this.#waited = isBest ? 0 : this.#waited + 1;
    return isBest;
  }

  get shouldStop(): boolean {
    return this.#waited >= this.#patience;
  }
}

/** The values of all of a model's variables after an epoch, with moving averages and frozen weights. */
export class Checkpoint {
  readonly #values: readonly (readonly [Variable, Tensor])[];

  constructor(
    model: Module<never, unknown>,
    readonly epoch: number,
  ) {
    this.#values = model.variables.map((variable) => [variable, variable.read()]);
  }

  restore(): void {
    for (const [variable, value] of this.#values) variable.assign(value);
  }

  /** Undoes training that has diverged, and gives the error that says so. */
  rollBack(optimizer: Optimizer, cause: string): Error {
    this.restore();
    // Its moments have taken in the same gradients, and would spoil the next step.
    for (const [variable] of this.#values) {
      for (const slot of optimizer.slotsOf(variable).values()) slot.assign(df.zerosLike(slot));
    }
    const when = this.epoch > 0 ? `after epoch ${this.epoch}` : "before training";
    return invalid(
      `fit: ${cause}. The weights are back to what they were ${when}. Look for NaN in the data, ` +
        "scale the inputs, or lower the learning rate",
    );
  }
}

/** The first trainable weight that holds NaN or an infinity. */
export const spoiltWeight = (model: Module<never, unknown>): Variable | undefined =>
  model.trainableVariables.find((weight) => !Number.isFinite(weight.sum().abs().item()));
