// Applying a model to more examples than it should take at once.
import * as df from "../index.js";
import type { Specs, Tensor } from "../index.js";
import { checkOptions, describe, type Flat, flatten, invalid, unflatten } from "../internal.js";
import {
  allIndices,
  BATCH_SIZE,
  type Batched,
  INDICES,
  isDataset,
  isExamples,
  NO_BATCHES,
  Rows,
} from "./batches.js";
import { type AnyModule, checkModel, forward } from "./forward.js";
import type { Module } from "./module.js";
import { count } from "./settings.js";

interface Inputs {
  readonly spec: Specs;
  readonly batches: Iterable<unknown>;
  /** What the model is given for a batch; called in a trace if there are several. */
  read(batch: unknown): unknown;
  /** How many examples a batch has, if that can be told. */
  sizeOf(batch: unknown): number | undefined;
  /** For outputs with another number of rows. */
  readonly cure: string;
}

/** The outputs of `model` for each batch, flattened. */
function outputsOf(model: AnyModule, { spec, batches, read, sizeOf, cure }: Inputs): Flat[] {
  const outputOf = (batch: unknown) => forward(model, read(batch), false);
  const checked = (batch: unknown, output: unknown) => {
    const [flat, size] = [flatten(output, "leaves", "predict", "the output"), sizeOf(batch)];
    for (const leaf of flat.leaves) {
      const rows = leaf instanceof df.Tensor ? leaf.shape[0] : undefined;
      if (rows !== undefined && rows === (size ?? rows)) continue;
      const hint = rows === undefined ? "" : ` for a batch of ${size}. ${cure}`;
      throw invalid(
        `predict: an output must have a row for each example, got ${describe(leaf)}${hint}`,
      );
    }
    return flat;
  };
  if (Array.isArray(batches) && batches.length === 1)
    return [checked(batches[0], outputOf(batches[0]))];
  const step = df.fn(outputOf, { name: "predictStep", inputSignature: [spec] as const });
  try {
    return Array.from(batches, (batch) => checked(batch, step(batch as never)));
  } finally {
    step.dispose();
  }
}

function outputsOfDataset(model: AnyModule, dataset: Batched<unknown>): Flat[] {
  const spec = dataset.elementSpec as Specs;
  const hasLabels = isExamples(spec);
  const read = (batch: unknown) => (hasLabels ? (batch as { x: unknown }).x : batch);
  // Only a lone x tells, since a batch of graphs has more nodes than outputs.
  const sizeOf = (batch: unknown) => {
    const x = read(batch);
    return x instanceof df.Tensor ? x.shape[0] : undefined;
  };
  const cure = "If the elements of the dataset are single examples, call batch(size) on it";
  return outputsOf(model, { spec, batches: dataset, read, sizeOf, cure });
}

function outputsOfRows(model: AnyModule, x: unknown, batchSize: number): Flat[] {
  const rows = new Rows("predict", "x", x);
  try {
    const all = allIndices(rows);
    const length = Math.max(Math.ceil(rows.count / batchSize), 1);
    const batches = Array.from({ length }, (_, i) =>
      df.tensor(all.subarray(i * batchSize, (i + 1) * batchSize)),
    );
    return outputsOf(model, {
      spec: INDICES,
      batches,
      read: (indices) => rows.gather(indices as Tensor),
      sizeOf: (indices) => (indices as Tensor).size,
      cure: "The first axis of x counts the examples; an array of tensors is several inputs, so stack those that are rows",
    });
  } finally {
    rows.dispose();
  }
}

/**
 * The outputs of `model` for all of `x`, computed in batches and joined along the first axis. `x` is as
 * for `fit`, or a dataset of batches, of which `{x, y}` gives its `x`.
 */
export function predict<Output>(
  model: Module<never, Output>,
  x: unknown,
  options: { batchSize?: number } = {},
): Output {
  checkModel("predict", model);
  checkOptions("predict", options, ["batchSize"]);
  const batchSize = count("predict", "batchSize", options.batchSize ?? BATCH_SIZE);
  const outputs = isDataset(x) ? outputsOfDataset(model, x) : outputsOfRows(model, x, batchSize);
  if (outputs.length === 0) throw invalid(`predict: ${NO_BATCHES}`);
  const joined = outputs[0].leaves.map((_, i) => {
    const all = df.concat(outputs.map(({ leaves }) => leaves[i] as Tensor));
    // What came of a plain array alone would still adapt to other dtypes.
    return all.weak ? all.cast(all.dtype) : all;
  });
  return unflatten(outputs[0].structure, joined) as Output;
}
