// Makes batches of the data that `fit` and `evaluate` are given, and holds some out for validation.
import * as df from "../index.js";
import { invalid } from "../internal.js";
import {
  allIndices,
  BATCH_SIZE,
  type Batched,
  type Batches,
  batchesOfDataset,
  batchesOfRows,
  type Examples,
  examplesIn,
  isDataset,
  Rows,
  shuffled,
} from "./batches.js";
import { count, fraction } from "./settings.js";

export interface SplitOptions {
  /** Whether each epoch takes examples that are not a dataset in a new order. True by default. */
  shuffle?: boolean;
  /** For those orders. Without one, they follow from `random.setSeed`. */
  seed?: number | bigint;
  /** What to evaluate on after each epoch: a share of the examples, which are then not trained on, or data. */
  validation?: number | Examples | Batched;
}

/** It owns the rows that it puts in the core, which `dispose` frees. */
export class Batcher {
  readonly #label: string;
  readonly #batchSize: number | undefined;
  readonly #owned: Rows[] = [];

  constructor(label: string, batchSize: number | undefined) {
    this.#label = label;
    this.#batchSize = batchSize === undefined ? batchSize : count(label, "batchSize", batchSize);
  }

  #rows(name: string, data: unknown): Rows {
    const rows = new Rows(this.#label, name, examplesIn(this.#label, name, data));
    this.#owned.push(rows);
    if (rows.count === 0) throw invalid(`${this.#label}: ${name} has no examples`);
    return rows;
  }

  #ofRows(rows: Rows, indices: Int32Array, order = () => indices): Batches {
    return batchesOfRows(rows, indices.length, this.#batchSize ?? BATCH_SIZE, order);
  }

  #whole(name: string, data: Examples | Batched): Batches {
    if (isDataset(data)) return batchesOfDataset(this.#label, name, data);
    const rows = this.#rows(name, data);
    return this.#ofRows(rows, allIndices(rows));
  }

  /** All of `data`, in order. */
  all(data: Examples | Batched): Batches {
    const batches = this.#whole("data", data);
    // An option that changes nothing would mislead.
    if (this.#batchSize === undefined || this.#owned.length > 0) return batches;
    throw invalid(`${this.#label}: a dataset has its own batches; leave out batchSize`);
  }

  /** The batches to train on, and those to validate on. */
  split(data: Examples | Batched, options: SplitOptions): [Batches, Batches | undefined] {
    const { shuffle = true, seed, validation = 0 } = options;
    const share = typeof validation === "number" ? fraction("fit", "validation", validation) : 0;
    const given =
      typeof validation === "number" ? undefined : this.#whole("validation", validation);
    if (isDataset(data)) {
      if (share > 0) {
        throw invalid(
          "fit: a share can be held out of tensors, but not of a dataset; make two with take and " +
            "skip before any shuffle, or each epoch would mix them anew, and give one as validation",
        );
      }
      if (options.shuffle || seed !== undefined)
        throw invalid(
          "fit: a dataset keeps its order; leave out shuffle and seed, and call shuffle(size) on it",
        );
      return [this.all(data), given];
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
      this.#ofRows(rows, training, shuffle ? anew : undefined),
      held > 0 ? this.#ofRows(rows, heldOut) : given,
    ];
  }

  dispose(): void {
    for (const rows of this.#owned) rows.dispose();
  }
}
