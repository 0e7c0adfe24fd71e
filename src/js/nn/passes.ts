// What `fit` and `evaluate` share: making batches of their data, and running a traced step on each.
import * as df from "../index.js";
import { DefunError, type Tensor } from "../index.js";
import { checkOptions, describe, invalid, isPromise, periodicYield } from "../internal.js";
import {
  allIndices,
  type Batched,
  type Batches,
  batchesOfDataset,
  batchesOfRows,
  checkExamples,
  type Examples,
  isDataset,
  Rows,
  shuffled,
} from "./batches.js";
import { Module } from "./module.js";
import { Objective, type ObjectiveOptions, type Scores } from "./objective.js";
import { count, fraction } from "./settings.js";

export interface EvaluateOptions<Name extends string = never> extends ObjectiveOptions<Name> {
  /** For data that are not a dataset; 32 by default. */
  batchSize?: number;
  /** Aborting it rejects with a `Cancelled` error, between two steps. */
  signal?: AbortSignal;
}

export interface SplitOptions {
  /** Whether each epoch takes examples that are not a dataset in a new order. True by default. */
  shuffle?: boolean;
  /** For those orders. Without one, they follow from `random.setSeed`. */
  seed?: number | bigint;
  /** What to evaluate on after each epoch: a share of the examples, which are then not trained on, or data. */
  validation?: number | Examples | Batched;
}

export type AnyModule = Module<never, unknown>;

/** Called after each step. The last is how many a pass has, unless the data are a dataset. */
type StepListener = (loss: number, step: number, steps: number | undefined) => unknown;

/** Runs a step on each batch, and gives the scores. */
export interface Pass<Name extends string> {
  (afterStep?: StepListener): Promise<Scores<Name>>;
  /** Traces the step, which makes the model's variables, with no run. */
  trace(): void;
}

export const BATCH_SIZE = 32;

export function checkModel(label: string, model: unknown): void {
  if (model instanceof Module) return;
  throw invalid(`${label}: the model must be a Module, got ${describe(model)}`);
}

/** One call of `fit` or `evaluate`. It owns what it makes, which `dispose` frees. */
export class Passes<Name extends string> {
  readonly objective: Objective<Name>;
  readonly #label: string;
  readonly #options: EvaluateOptions<Name>;
  readonly #batchSize: number;
  readonly #owned: { dispose(): void }[] = [];
  readonly #yieldIfDue = periodicYield();

  /** `others` are the caller's own options. */
  constructor(label: string, options: EvaluateOptions<Name>, others: readonly string[] = []) {
    checkOptions(label, options ?? null, ["loss", "metrics", "batchSize", "signal", ...others]);
    const { batchSize = BATCH_SIZE, signal } = options;
    if (signal !== undefined && typeof signal?.aborted !== "boolean") {
      throw invalid(`${label}: signal must be an AbortSignal, got ${describe(signal)}`);
    }
    this.#label = label;
    this.#options = options;
    this.#batchSize = count(label, "batchSize", batchSize);
    this.objective = this.#own(new Objective(label, options));
  }

  #own<T extends { dispose(): void }>(made: T): T {
    this.#owned.push(made);
    return made;
  }

  #rows(name: string, data: unknown): Rows {
    checkExamples(this.#label, name, data);
    const rows = this.#own(new Rows(this.#label, name, data));
    if (rows.count === 0) throw invalid(`${this.#label}: ${name} has no examples`);
    return rows;
  }

  #inOrder(rows: Rows, indices: Int32Array): Batches {
    return batchesOfRows(rows, indices.length, this.#batchSize, () => indices);
  }

  /** An option that changes nothing would mislead. */
  #checkBatchSizeIsUsed(): void {
    if (this.#options.batchSize === undefined || this.#owned.some((made) => made instanceof Rows))
      return;
    throw invalid(`${this.#label}: a dataset has its own batches; leave out batchSize`);
  }

  /** All of `data`, in order. */
  batches(name: string, data: Examples | Batched): Batches {
    if (isDataset(data)) return batchesOfDataset(this.#label, name, data);
    const rows = this.#rows(name, data);
    return this.#inOrder(rows, allIndices(rows));
  }

  /** The batches to train on, and those to validate on. */
  split(data: Examples | Batched, options: SplitOptions): [Batches, Batches | undefined] {
    const { shuffle = true, seed, validation = 0 } = options;
    const share = typeof validation === "number" ? fraction("fit", "validation", validation) : 0;
    const given =
      typeof validation === "number" ? undefined : this.batches("validation", validation);
    if (isDataset(data)) {
      if (share > 0) {
        throw invalid(
          "fit: a share can be held out of tensors, but not of a dataset; make two with take and " +
            "skip, and give one as validation",
        );
      }
      if (options.shuffle)
        throw invalid("fit: a dataset keeps its order; call shuffle(size) on it");
      return [this.batches("data", data), given];
    }
    const rows = this.#rows("data", data);
    const held = Math.round(rows.count * share);
    const kept = rows.count - held;
    if (share > 0 && (held === 0 || kept === 0)) {
      throw invalid(
        `fit: a validation share of ${share} leaves no example to ${held ? "train" : "validate"} on, of ${rows.count}`,
      );
    }
    // Tables are often sorted by class, so the last rows would be no fair sample. The seed is fixed so
    // that a later call never trains on what an earlier one validated on.
    const all = allIndices(rows);
    const order = shuffle && held > 0 ? shuffled(all, 0) : all;
    const [training, heldOut] = [order.subarray(0, kept), order.subarray(kept)];
    let epoch = 0;
    const anew = () =>
      shuffled(training, seed === undefined ? seed : df.random.foldIn(seed, epoch++));
    return [
      batchesOfRows(rows, kept, this.#batchSize, shuffle ? anew : () => training),
      held > 0 ? this.#inOrder(rows, heldOut) : given,
    ];
  }

  /** `step` is traced, once. It gives the loss of a batch. */
  over(batches: Batches, name: string, step: (batch: Examples) => Tensor): Pass<Name> {
    this.#checkBatchSizeIsUsed();
    const inputSignature = [batches.spec] as const;
    const traced = this.#own(df.fn((batch) => step(batches.read(batch)), { name, inputSignature }));
    const pass = async (afterStep?: StepListener) => {
      this.objective.resetMetrics();
      let [steps, examples, total] = [0, 0, 0];
      for await (const [batch, size] of batches.pass()) {
        this.#throwIfAborted();
        // With no signal, since a step that stops halfway would update only some of the weights.
        const loss = (await traced.runAsync([batch as never])).item();
        examples += size;
        total += loss * size;
        const reported = afterStep?.(loss, ++steps, batches.count);
        if (isPromise(reported)) await reported;
        const yielding = this.#yieldIfDue();
        if (yielding) await yielding;
      }
      if (examples > 0) return this.objective.scores(total / examples);
      throw invalid(`${this.#label}: a dataset has no batches`);
    };
    return Object.assign(pass, { trace: () => void traced.concrete() });
  }

  /** A pass that leaves the weights as they are. */
  evaluation(model: AnyModule, batches: Batches): Pass<Name> {
    return this.over(batches, "testStep", ({ x, y }) => {
      const outputs = model.call(x as never, { training: false });
      const loss = this.objective.loss(model, y, outputs);
      this.objective.updateMetrics(y, outputs);
      return loss;
    });
  }

  #throwIfAborted(): void {
    const { signal } = this.#options;
    if (!signal?.aborted) return;
    throw new DefunError("Cancelled", `${this.#label} was aborted`, { cause: signal.reason });
  }

  dispose(): void {
    for (const made of this.#owned.reverse()) made.dispose();
  }
}
