// When `fit` stops, and which of its epochs is the best.
import { checkOptions, choice, describe, invalid } from "../internal.js";
import { RunningMetric } from "./metrics.js";
import type { Scores } from "./objective.js";
import { nonNegative } from "./settings.js";

export interface EarlyStoppingOptions<Name extends string = string> {
  /** Training stops after this many epochs in a row that are no better than the best; 1 by default, and at least. */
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
