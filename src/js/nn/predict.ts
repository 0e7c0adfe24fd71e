// Applying a model to more examples than it should take at once.
import * as df from "../index.js";
import type { Specs, Tensor } from "../index.js";
import { checkOptions, describe, flatten, invalid, unflatten } from "../internal.js";
import {
  allIndices,
  BATCH_SIZE,
  type Batched,
  INDICES,
  isDataset,
  isExamples,
  Rows,
} from "./batches.js";
import { type AnyModule, checkModel, forward } from "./forward.js";
import type { Module } from "./module.js";
import { count } from "./settings.js";

/** The outputs of `model` for each batch. `read` gives the inputs for one, in a trace if there are several. */
function outputsOf(
  model: AnyModule,
  spec: Specs,
  batches: Iterable<unknown>,
  read: (batch: unknown) => unknown,
): unknown[] {
  const outputOf = (batch: unknown) => forward(model, read(batch), false);
  if (Array.isArray(batches) && batches.length === 1) return batches.map(outputOf);
  const step = df.fn(outputOf, { name: "predictStep", inputSignature: [spec] as const });
  try {
    return Array.from(batches, (batch) => step(batch as never));
  } finally {
    step.dispose();
  }
}

function outputsOfDataset(model: AnyModule, dataset: Batched<unknown>): unknown[] {
  const spec = dataset.elementSpec as Specs;
  const hasLabels = isExamples(spec);
  const read = (batch: unknown) => (hasLabels ? (batch as { x: unknown }).x : batch);
  return outputsOf(model, spec, dataset, read);
}

function outputsOfRows(model: AnyModule, x: unknown, batchSize: number): unknown[] {
  const rows = new Rows("predict", "x", x);
  try {
    const all = allIndices(rows);
    const length = Math.max(Math.ceil(rows.count / batchSize), 1);
    const batches = Array.from({ length }, (_, i) =>
      df.tensor(all.subarray(i * batchSize, (i + 1) * batchSize)),
    );
    return outputsOf(model, INDICES, batches, (indices) => rows.gather(indices as Tensor));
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
  if (outputs.length === 0) throw invalid("predict: the dataset has no batches");
  const flat = outputs.map((output) => flatten(output, "leaves", "predict", "the output"));
  const joined = flat[0].leaves.map((first, i) => {
    if (first instanceof df.Tensor && first.rank > 0) {
      const all = df.concat(flat.map(({ leaves }) => leaves[i] as Tensor));
      // What came of a plain array alone would still adapt to other dtypes.
      return all.weak ? all.cast(all.dtype) : all;
    }
    throw invalid(`predict: an output must have a row for each example, got ${describe(first)}`);
  });
  return unflatten(flat[0].structure, joined) as Output;
}
