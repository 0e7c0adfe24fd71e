// Quantising the weights of a whole model.
import { quantize, type QuantizedWeights, type QuantizeOptions, type Variable } from "../index.js";
import { describe, invalid } from "../internal.js";
import { reachable } from "./fields.js";
import { Dense, Embedding } from "./layers/dense.js";
import { Module } from "./module.js";

/**
 * Replaces the kernel of each `Dense` in `model`, and the table of each `Embedding`, with what
 * `quantize` makes of it, unless that was done before. Those no longer train. Layers that shared a variable
 * still share. Gives `model`.
 */
export function quantizeLayers<Model extends Module<never, unknown, never>>(
  model: Model,
  options?: QuantizeOptions,
): Model {
  if (!(model instanceof Module)) {
    throw invalid(`quantizeLayers: expected a module, got ${describe(model)}`);
  }
  // This refuses a model that is not built.
  const variables = new Set<unknown>(model.variables);
  const made = new Map<Variable, QuantizedWeights>();
  const changes = [...reachable(model).keys()].flatMap((layer) => {
    const key = layer instanceof Dense ? "kernel" : layer instanceof Embedding && "embeddings";
    const weights = key && Reflect.get(layer, key);
    if (!key || !variables.has(weights)) return [];
    if (!made.has(weights)) made.set(weights, quantize(weights, options));
    return () => Object.assign(layer, { [key]: made.get(weights) });
  });
  // Only now, so that an error leaves the model as it was.
  for (const change of changes) change();
  return model;
}
