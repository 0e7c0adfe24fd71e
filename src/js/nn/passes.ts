// What `fit` and `evaluate` share: running a traced step on each batch.
import * as df from "../index.js";
import { DefunError, type Tensor } from "../index.js";
import {
  accelerator,
  callDevice,
  checkOptions,
  describe,
  invalid,
  isPromise,
  periodicYield,
} from "../internal.js";
import { Batcher } from "./batcher.js";
import { type Batches, type Examples, NO_BATCHES } from "./batches.js";
import { type AnyModule, forward } from "./forward.js";
import { Objective, type ObjectiveOptions, type Scores } from "./objective.js";

export interface EvaluateOptions<Name extends string = never> extends ObjectiveOptions<Name> {
  /** For data that are not a dataset; 32 by default. */
  batchSize?: number;
  /** Aborting it rejects with a `Cancelled` error, between two steps. */
  signal?: AbortSignal;
  /** Where the steps run: "cpu:0", the default, or after `startGpu`, "gpu:0". */
  device?: string;
}

/** Called after each step. The last is how many a pass has, unless the data are a dataset. */
type StepListener = (loss: number, step: number, steps: number | undefined) => unknown;

/** Runs a step on each batch, and gives the scores. */
export interface Pass<Name extends string> {
  (afterStep?: StepListener): Promise<Scores<Name>>;
  /** Traces the step, which makes the model's variables, with no run. */
  trace(): void;
}

/** One call of `fit` or `evaluate`. It owns what it makes, which `dispose` frees. */
export class Passes<Name extends string> {
  readonly batcher: Batcher;
  readonly objective: Objective<Name>;
  readonly #label: string;
  readonly #signal: AbortSignal | undefined;
  readonly #device: string;
  readonly #steps: { dispose(): void }[] = [];
  readonly #yieldIfDue = periodicYield();

  /** `others` are the caller's own options. */
  constructor(label: string, options: EvaluateOptions<Name>, others: readonly string[] = []) {
    checkOptions(label, options ?? null, [
      "loss",
      "metrics",
      "batchSize",
      "signal",
      "device",
      ...others,
    ]);
    const { batchSize, signal } = options;
    if (signal !== undefined && typeof signal?.aborted !== "boolean") {
      throw invalid(`${label}: signal must be an AbortSignal, got ${describe(signal)}`);
    }
    this.#device = callDevice(label, options.device);
    this.#label = label;
    this.#signal = signal;
    this.batcher = new Batcher(label, batchSize);
    this.objective = new Objective(label, options);
  }

  /** `step` is traced, once. It gives the loss of a batch. */
  over(batches: Batches, name: string, step: (batch: Examples) => Tensor): Pass<Name> {
    const inputSignature = [batches.spec] as const;
    const traced = df.fn((batch) => step(batches.read(batch)), { name, inputSignature });
    this.#steps.push(traced);
    const meanLoss = async (afterStep?: StepListener) => {
      let [steps, examples, total] = [0, 0, 0];
      for await (const [batch, size] of batches.pass()) {
        this.#throwIfAborted();
        // With no signal, since a step that stops halfway would update only some of the weights.
        const loss = (await traced.runAsync([batch as never], { device: this.#device })).item();
        examples += size;
        total += loss * size;
        const reported = afterStep?.(loss, ++steps, batches.count);
        if (isPromise(reported)) await reported;
        const yielding = this.#yieldIfDue();
        if (yielding) await yielding;
      }
      // The metrics are read next, and after them perhaps the weights.
      await accelerator?.sync();
      if (examples > 0) return total / examples;
      throw invalid(`${this.#label}: ${NO_BATCHES}`);
    };
    const pass = (afterStep?: StepListener) => this.objective.scoresOf(() => meanLoss(afterStep));
    return Object.assign(pass, { trace: () => void traced.concrete() });
  }

  /** A pass that leaves the weights as they are. */
  evaluation(model: AnyModule, batches: Batches): Pass<Name> {
    return this.over(batches, "testStep", (batch) =>
      this.objective.measure(model, batch, forward(model, batch.x, false)),
    );
  }

  #throwIfAborted(): void {
    if (!this.#signal?.aborted) return;
    throw new DefunError("Cancelled", `${this.#label} was aborted`, { cause: this.#signal.reason });
  }

  dispose(): void {
    for (const made of [...this.#steps, this.batcher, this.objective]) made.dispose();
  }
}
